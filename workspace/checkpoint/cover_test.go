package checkpoint

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"pincer/internal/testkit"
)

const crowd = `crowd() { mkdir -p $1; for i in $(seq 12); do echo $i > $1/f$i; done; }; `

// small scales the limits down, so that twelve files are a big ignored folder.
func small(f *fixture) *fixture {
	f.limits.file, f.limits.ignoredFile = 1000, 100
	f.limits.ignoredFolder = size{entries: 10, bytes: 1000}
	f.limits.tree = size{entries: 60, bytes: 5000}
	return f
}

func TestWhatHasNoBackupIsNamedAndNeverDeleted(t *testing.T) {
	for name, c := range map[string]struct{ before, command, named, stays string }{
		"huge file changed":    {`seq 999 > big`, `echo x > big`, "big (too large)", "big"},
		"huge file made":       {``, `seq 999 > big`, "big (too large)", "big"},
		"ignored file changed": {`seq 99 > a.log`, `echo x >> a.log`, "a.log (too large)", "a.log"},
		"ignored file moved":   {`seq 99 > a.log`, `mv a.log kept`, "kept (moved from", "kept"},
		"big folder made":      {``, `crowd deps`, "deps (a big ignored folder)", "deps/f1"},
		"big folder changed":   {`crowd deps`, `rm deps/f1`, "deps (a big ignored folder)", "deps/f2"},
		"big folder shrunk":    {`crowd deps`, `rm deps/f1*`, "deps (a big ignored folder)", "deps/f2"},
		"big folder moved":     {`crowd deps`, `mv deps kept`, "kept (moved from", "kept/f1"},
		"big folder unignored": {`crowd deps`, `: > .gitignore`, "not tracked: deps", "deps/f1"},
		"small folder grown":   {`mkdir deps; echo 1 > deps/old`, `crowd deps`, "deps (a big ignored folder)", "deps/old"},
		"self-ignoring folder": {`crowd venv; echo '*' > venv/.gitignore`, `true`, "not tracked: venv", "venv/f1"},
		"pipe":                 {``, `mkfifo pipe`, "pipe (a special file)", "pipe"},
		"too many new files":   {``, `crowd a; crowd b; crowd c; crowd d; crowd e`, "new files (more than", "e/f1"},
	} {
		t.Run(name, func(t *testing.T) {
			f := small(newFixture(t, crowd+`printf 'deps/\r\n*.log\r\n' > .gitignore; echo old > source; `+c.before))
			step := f.command(crowd + `rm source; ` + c.command)
			_, summary := f.undo(step)
			testkit.Has(t, append(step.Uncovered, summary), c.named)
			f.holds("source", "old\n")
			f.sh(`test -e ` + c.stays)
		})
	}
}

func TestWhatIsCoveredThoughItLooksIgnored(t *testing.T) {
	for name, c := range map[string]struct{ before, command string }{
		"ignored during the step": {`crowd src`, `echo src > .gitignore; rm src/f1`},
		"ignored repository":      {`crowd src; mkdir src/.git; echo src > .gitignore`, `rm src/f1`},
		"under dotfiles":          {`crowd src; mkdir ../.git; echo '*' > ../.gitignore`, `rm src/f1`},
		"in an ignored folder":    {`crowd src; mkdir ../../.git; printf '/%s\nsrc\n' "$(basename "$(dirname "$PWD")")" > ../../.gitignore`, `rm src/f1`},
		"negated":                 {`crowd src; printf 's*\n!src\n' > .gitignore`, `rm src/f1`},
		"grown past its limit":    {`echo '*.log' > .gitignore; echo 1 > a.log`, `seq 99 > a.log`},
		"mode of a huge file":     {`seq 999 > big`, `chmod 700 big`},
	} {
		t.Run(name, func(t *testing.T) {
			f := small(newFixture(t, crowd+c.before))
			before := f.picture()
			f.undo(f.command(c.command))
			f.looksLike(before)
		})
	}
}

func TestIgnoreRulesAreFollowedAsTheyChange(t *testing.T) {
	f := small(newFixture(t, crowd+`crowd deps; mkdir ../.git; echo deps > ../.gitignore`))
	testkit.Has(t, f.command(`rm deps/f1; : > ../.gitignore`).Uncovered, "deps (a big ignored folder)")
	if step := f.command(`rm deps/f2`); !slices.Equal(step.Paths, []string{"deps/f2"}) {
		t.Errorf("after the rule went: %+v", step)
	}
}

func TestAHugeFolderRefusesCommandsButNotEdits(t *testing.T) {
	for reason, script := range map[string]string{
		"over 60 files": crowd + `crowd a; crowd b; crowd c; crowd d; crowd e`,
		"over 4.9 KiB":  `for i in 1 2 3 4 5 6 7 8; do seq 200 > f$i; done`,
	} {
		f := small(newFixture(t, script))
		f.Warm(t.Context())
		_, err := f.Begin(t.Context(), "step", nil)
		if testkit.Has(t, err, reason); !errors.Is(err, errTooBig) || f.mirror.pack.size() != 0 {
			t.Errorf("%v, with %d bytes stored", err, f.mirror.pack.size())
		}
		before := f.picture()
		f.undo(f.edit("new", "x"))
		f.looksLike(before)
	}
}

func TestAnEditOfAHugeFileHasNoCheckpoint(t *testing.T) {
	f := small(newFixture(t, `seq 999 > big`))
	_, err := f.Begin(t.Context(), "step", []string{filepath.Join(f.ws, "big")})
	testkit.Has(t, err, "big is over 1000 B")
}

func TestPincersOwnFoldersAreLeftOut(t *testing.T) {
	f := newFixture(t, `mkdir -p state/sessions`)
	f.Store = New(filepath.Join(f.ws, "store"), f.ws, filepath.Join(f.ws, "state"))
	defer f.Close()
	if step := f.command(`echo 1 | tee state/sessions/log > f`); !slices.Equal(step.Paths, []string{"f"}) {
		t.Errorf("checkpoint %+v", step)
	}
	f.Store = New(f.dir, f.ws)
	defer f.Close()
	if step := f.command(`echo 1 > g`); !slices.Equal(step.Paths, []string{"g"}) {
		t.Errorf("once the folder is watched: %+v", step)
	}
}
