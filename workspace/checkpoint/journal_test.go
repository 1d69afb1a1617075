package checkpoint

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"pincer/agent/event"
	"pincer/internal/testkit"
	"pincer/workspace"
)

// killed runs a script in a step that never ends, and starts another instance.
// All that is written once it returns is later than the kill.
func (f *fixture) killed(paths []string, script string) {
	f.Helper()
	step, err := f.Begin(f.Context(), "killed", paths)
	check(f, err)
	f.sh(script)
	step.journal.stop()
	died := time.Now()
	check(f, os.Chtimes(step.journal.path, died, died.Add(-lastGasp)))
	for clock := filepath.Join(f.ws, "../clock"); ; {
		check(f, os.WriteFile(clock, []byte("."), 0o600))
		if info, err := os.Stat(clock); err != nil || info.ModTime().After(died) {
			break
		}
	}
	f.Store = f.instance()
}

func (f *fixture) recovered() event.Checkpoint {
	f.Helper()
	step, err := f.Recover("killed")
	check(f, err)
	return step
}

func TestAKilledCommandIsUndone(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 2))
			f := newFixture(t, `mkdir -p a/b b same; echo 1 > a/b/c; echo 2 > b/a; echo 3 | tee c > same/f`)
			for range seed { // so that the tree has left the saved index behind
				randomStep(f, random)
			}
			before := f.picture()
			f.killed(nil, `rm -r ./*; echo new > made`)
			after := f.picture()
			redo, _ := f.undo(f.recovered())
			f.looksLike(before)
			f.undo(redo)
			f.looksLike(after)
		})
	}
}

func TestWhatTheUserDidAfterAKillStays(t *testing.T) {
	f := newFixture(t, `mkdir a b c; echo 0 | tee a/f b/f c/f both mine private > step`)
	f.killed(nil, `echo 1 | tee both a/f made > step`)
	f.sh(`echo user | tee both mine a/new > new; chmod 600 private; mv b moved; mv c old; mkdir c`)
	step := f.recovered()
	f.undo(step)
	for name, want := range map[string]string{"step": "0\n", "a/f": "0\n", "both": "user\n", "mine": "user\n", "a/new": "user\n", "new": "user\n", "moved/f": "0\n", "c/f": "0\n"} {
		f.holds(name, want)
	}
	f.sh(`test ! -e made; ls -l private | grep -q rw-------`)
	testkit.Has(t, step.Uncovered, "both (changed after Pincer stopped)")
}

func TestWhatAKilledCommandDeletedComesBackIntoANewFolder(t *testing.T) {
	f := newFixture(t, `mkdir -p a/sub b; echo 0 | tee a/f a/sub/f a/mine > b/f`)
	f.killed(nil, `mkdir new; rm -r a b; mv new b`)
	f.sh(`mkdir -p ../x ../y ../z a/sub; echo user > a/mine; touch b/.swp; rm b/.swp`) // the first take the freed inodes
	f.undo(f.recovered())
	for name, want := range map[string]string{"a/f": "0\n", "a/sub/f": "0\n", "b/f": "0\n", "a/mine": "user\n"} {
		f.holds(name, want)
	}
}

func TestAKilledEditSparesOlderFiles(t *testing.T) {
	f := newFixture(t, `mkdir src mine; echo 0 | tee f > src/f; echo user | tee .pincer-EARLIER.tmp > mine/f`)
	for made := time.Now().UnixNano(); !workspace.Settled(made, time.Now()); {
		f.sh(`true`)
	}
	f.killed([]string{filepath.Join(f.ws, "f"), filepath.Join(f.ws, "src/f"), filepath.Join(f.ws, "../far")}, `echo 1 | tee f src/f > ../far`)
	f.sh(`mv src old; mv mine src`)
	step := f.recovered()
	f.undo(step)
	for name, want := range map[string]string{"f": "0\n", "src/f": "user\n", ".pincer-EARLIER.tmp": "user\n"} {
		f.holds(name, want)
	}
	testkit.Has(t, step.Uncovered, "far (outside the workspace)")
}

func TestASweepSparesThePackOfAFreshJournal(t *testing.T) {
	f := newFixture(t, `echo precious > f`)
	f.command(`true`)
	f.sh(`touch -t 202001010000 ../store/*.pack`)
	f.killed(nil, `rm f`)
	Sweep(filepath.Dir(f.ws), "store")
	f.undo(f.recovered())
	f.holds("f", "precious\n")
}

func TestAKilledEditIsUndone(t *testing.T) {
	f := newFixture(t, `echo 0 | tee f > mine`)
	f.killed([]string{filepath.Join(f.ws, "f"), filepath.Join(f.ws, "mine"), filepath.Join(f.ws, "a/new")}, `mkdir a; echo 1 | tee f mine a/.pincer-DRAFT.tmp > a/new`)
	f.sh(`echo user > mine`)
	f.undo(f.recovered())
	f.holds("f", "0\n")
	f.holds("mine", "user\n")
	f.sh(`test ! -e a`)
}

func TestAKilledCommandOutlivesThePack(t *testing.T) {
	f := newFixture(t, `echo precious > f`)
	f.Warm(t.Context())
	f.sh(`rm ../store/*.pack`)
	f.killed(nil, `rm f`)
	f.sh(`rm ../store/*.pack`)
	f.command(`true`)
	f.Store = f.instance()
	step := f.recovered()
	f.undo(step, f.command(`echo 1 > g`))
	f.holds("f", "precious\n")
}

func TestAJournalFollowsItsStepAndThenGoes(t *testing.T) {
	f := newFixture(t, `echo 1 > f`)
	f.command(`rm f`)
	f.command(`touch -t 202001010000 ../store/open/*; until [ -n "$(find ../store/open -type f ! -name '*.pack' -mtime -1)" ]; do sleep 0.02; done`)
	unused, err := f.Begin(t.Context(), "unused", nil)
	check(t, err)
	unused.Drop()
	f.sh(`rmdir ../store/open`)
	f.command(`true`)
	f.Close()
	f.sh(`rmdir ../store/open`)
}
