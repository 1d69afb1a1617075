package checkpoint

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"pincer/agent/event"
	"pincer/internal/testkit"
)

func TestUndoAndRedoAreExact(t *testing.T) {
	for name, c := range map[string]struct{ before, command string }{
		"bytes":                {`printf 'a\r\n\0\377' > f; echo '* text=auto' > .gitattributes`, `echo b > f`},
		"same size and time":   {`echo a > f; touch -t 202001010000 f`, `echo b > f; touch -t 202001010000 f`},
		"modes":                {`mkdir d; echo a > f; echo b > g; chmod 4750 g`, `chmod 700 d f .; rm g`},
		"links":                {`ln -s nowhere a; ln -s /etc b; echo x > c`, `rm a b c; ln -s other a; mkdir b; ln -s a c`},
		"empty things":         {`mkdir -p a/b; : > f`, `rm -r a f; mkdir -p c/d; : > g`},
		"swaps":                {`echo a > x; mkdir -p y/z; echo b > y/z/f`, `rm -r x y; mkdir x; echo c > x/f; echo d > y`},
		"folder becomes link":  {`mkdir a b; echo 1 > a/f; echo 2 > b/f`, `rm -r a; ln -s b a`},
		"read-only folders":    {`mkdir -p a/b; echo 1 > a/b/f; chmod 555 a/b a`, `chmod -R u+w a; mv a c; chmod 555 c/b c`},
		"write in read-only":   {`mkdir a; echo 1 > a/f; chmod 555 a`, `echo 2 > a/f`},
		"no permissions":       {`mkdir a; echo 1 > a/f; echo 2 > g`, `chmod 600 g; chmod 500 a`},
		"odd names":            {`echo 1 > 'a "b\c'; echo 2 > ' '; echo 3 > '#'`, `rm ./*; echo 3 > "$(printf 'x\ny')"`},
		"letter case":          {`echo 1 > name`, `mv name NAME`},
		"hard links":           {`echo 1 > a; ln a b`, `echo 2 > a`},
		"small ignored":        {`printf '.env\nout/\n' > .gitignore; echo k > .env; mkdir out; echo 1 > out/f`, `rm -r .env out`},
		"nested repository":    {`mkdir -p sub/.git; echo x > sub/.git/HEAD; echo 1 > sub/f`, `echo 2 > sub/f; echo 3 > sub/g`},
		"same content, twice":  {`echo 1 > a; echo 1 > b`, `rm a b`},
		"everything is erased": {`mkdir d; echo 1 > d/f; echo 2 > .g`, `rm -r d .g`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.before)
			before := f.picture()
			step := f.command(c.command)
			after := f.picture()
			f.Store = f.instance()
			redo, _ := f.undo(step)
			f.looksLike(before)
			f.undo(redo)
			f.looksLike(after)
		})
	}
}

func TestAnySeededMixIsUndone(t *testing.T) {
	for seed := range uint64(25) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			f := newFixture(t, `echo b > .gitignore; mkdir -p a/b b; echo 1 > a/b/c; echo 2 > b/a; echo 3 > c`)
			pictures := []map[string]string{f.picture()}
			var steps []event.Checkpoint
			for range 10 {
				steps = append(steps, randomStep(f, random))
				pictures = append(pictures, f.picture())
				if random.IntN(5) == 0 {
					f.Store = f.instance()
				}
			}
			middle := random.IntN(len(steps))
			redoLate, _ := f.undo(steps[middle:]...)
			f.looksLike(pictures[middle])
			redoEarly, _ := f.undo(steps[:middle]...)
			f.looksLike(pictures[0])
			f.undo(redoLate, redoEarly)
			f.looksLike(pictures[len(steps)])
		})
	}
}

func TestNoSeededMixCostsTheUserAFile(t *testing.T) {
	for seed := range uint64(25) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 1))
			f := newFixture(t, `mkdir -p a/b b; echo 1 > a/b/c; echo 2 > b/a`)
			var steps []event.Checkpoint
			mine := map[string]string{}
			for i := range 10 {
				steps = append(steps, randomStep(f, random))
				picture := f.picture()
				for _, path := range sortedKeys(picture) {
					name := "." + path
					if picture[path][0] == 'd' {
						name += "/mine"
					} else if picture[path][0] != '-' {
						continue
					}
					if random.IntN(3) == 0 && !blocked(mine, name) {
						mine[name] = fmt.Sprint("user ", i)
						check(t, os.WriteFile(filepath.Join(f.ws, name), []byte(mine[name]), 0o644))
					}
				}
			}
			after := f.picture()
			redo, _ := f.undo(steps...)
			for name, content := range mine {
				f.holds(name, content)
			}
			f.undo(redo)
			f.looksLike(after)
		})
	}
}

// blocked reports whether one of the files lies above or below name.
func blocked(files map[string]string, name string) bool {
	for other := range files {
		if strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/") {
			return true
		}
	}
	return false
}

func TestTheUsersFileInAStepsFolderComesBack(t *testing.T) {
	for _, command := range []string{`rm a/b/mine`, `rm -r a`, `rm -r a; echo 1 > a`} {
		f := newFixture(t, ``)
		first := f.edit("a/b/made", "1")
		f.sh(`echo user > a/b/mine`)
		f.undo(first, f.command(command))
		f.holds("a/b/mine", "user\n")
		f.sh(`test ! -e a/b/made`)
	}
}

func randomStep(f *fixture, random *rand.Rand) event.Checkpoint {
	name := func() string {
		path := ""
		for range 1 + random.IntN(3) {
			path = filepath.Join(path, string(rune('a'+random.IntN(3))))
		}
		return path
	}
	if target, err := f.workspace(); err == nil && random.IntN(3) == 0 {
		if p, err := target.Resolve(name()); err == nil && p.Inside {
			return f.step([]string{p.Abs}, func() { _ = target.Write(p, fmt.Append(nil, random.IntN(10))) })
		}
	}
	commands := []string{
		"echo %[3]d > %[1]s", "echo %[3]d >> %[1]s", "rm -rf %[1]s", "mkdir -p %[1]s", "mv %[1]s %[2]s", "cp -RP %[1]s %[2]s",
		"chmod 7%[3]d0 %[1]s", "ln -s %[2]s %[1]s", "rm -rf %[1]s; mkdir %[1]s", "rm -rf %[1]s; echo %[3]d > %[1]s", "echo %[1]s > .gitignore",
	}
	script := "set +e"
	for range 1 + random.IntN(5) {
		script += "\n" + fmt.Sprintf(commands[random.IntN(len(commands))], name(), name(), random.IntN(8))
	}
	// The step ends whether or not the commands worked.
	return f.step(nil, func() {
		cmd := exec.Command("sh", "-c", script)
		cmd.Dir = f.ws
		_ = cmd.Run()
	})
}

func TestTheUsersChangesStay(t *testing.T) {
	f := newFixture(t, `echo 0 | tee later between other deleted > kept; mkdir gone; echo 0 > gone/f`)
	first := f.command(`echo 1 | tee later between deleted > kept; mkdir made; echo 1 > made/f; rm gone/f`)
	f.sh(`echo user | tee between > other`)
	second := f.edit("between", "2\n")
	third := f.command(`echo 3 > kept`)
	f.sh(`echo user | tee later > made/mine; rm deleted; rmdir gone`)

	plan, err := f.Plan(ids(first, second, third))
	check(t, err)
	testkit.Has(t, plan.Summary, "Will restore: between, kept", "Will remove: made/f", "later (changed since)")
	f.holds("kept", "3\n")

	_, summary := f.undo(first, second, third)
	testkit.Has(t, summary, "later (changed since)", "deleted (changed since)", "made (holds files that stay)",
		"gone/f (its folder is gone)", "between steps: between")
	f.holds("kept", "0\n")
	for _, name := range []string{"later", "between", "other", "made/mine"} {
		f.holds(name, "user\n")
	}
	f.sh(`test ! -e deleted; test ! -e gone; test ! -e made/f`)
}

func TestTheUsersFileOutranksAnOlderFolder(t *testing.T) {
	f := newFixture(t, `mkdir a; echo 0 | tee a/f > a/g`)
	first := f.command(`rm -r a; echo 1 > a`)
	f.sh(`echo user > a`)
	_, summary := f.undo(first, f.command(`rm a; mkdir a; echo 2 > a/f`))
	f.holds("a", "user\n")
	testkit.Has(t, summary, "between steps: a, a/f", "a/g (its folder is gone)")
}

func TestUndoFollowsNoLink(t *testing.T) {
	for _, target := range []string{"../outside", ".git"} {
		f := newFixture(t, `mkdir d `+target+`; echo old | tee d/edited > d/deleted`)
		step := f.command(`echo new | tee d/edited > d/made; rm d/deleted`)
		f.sh(`mv d/* ` + target + `; rmdir d; ln -s ` + target + ` d`)
		redo, summary := f.undo(step)
		f.holds(target+"/edited", "new\n")
		f.holds(target+"/made", "new\n")
		f.sh(`test ! -e d/deleted`)
		if testkit.Has(t, summary, "Nothing was restored", "d/edited"); redo.ID != "" {
			t.Errorf("an undo that did nothing can be redone: %+v", redo)
		}
	}
}

func TestUndoWritesThroughNoHardLink(t *testing.T) {
	f := newFixture(t, `echo old > f`)
	step := f.edit("f", "new")
	f.sh(`ln f ../outside`)
	f.undo(step)
	f.holds("f", "old\n")
	f.holds("../outside", "new")
}

func TestGitIsLeftAlone(t *testing.T) {
	testkit.Need(t, "git")
	f := newFixture(t, `git init -q; git init -q old; echo 1 > old/f`)
	step := f.command(`echo 1 > f; git add f; git init -q new; echo 1 > new/f; rm -rf old`)
	f.sh(`cp -R .git ../copy`)
	f.undo(step)
	f.sh(`diff -r .git ../copy; test -f new/.git/HEAD; test ! -e new/f; test ! -e f`)
	f.holds("old/f", "1\n")
	testkit.Has(t, step.Uncovered, "old/.git (git's own data)", "new/.git")
	if _, err := f.Begin(t.Context(), "step", []string{filepath.Join(f.ws, ".git/config")}); err == nil {
		t.Error("a write under .git got a checkpoint")
	}
	_, err := New(f.dir, filepath.Join(f.ws, ".git/refs")).Begin(t.Context(), "step", nil)
	testkit.Has(t, err, "never touches .git")
}

func TestAMissingBackupChangesNothing(t *testing.T) {
	for name, damage := range map[string]string{
		"deleted":   `rm ../store/steps/*.zip`,
		"truncated": `for z in ../store/steps/*.zip; do head -c 100 $z > ../cut; mv ../cut $z; done`,
		"altered":   `for z in ../store/steps/*.zip; do LC_ALL=C sed s/precious/worthles/ $z > ../cut; mv ../cut $z; done`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, `echo precious > f`)
			step := f.command(`echo new | tee f > a`)
			f.sh(damage)
			after := f.picture()
			_, _, err := f.Revert(t.Context(), ids(step))
			testkit.Has(t, err, "backup")
			f.looksLike(after)
		})
	}
}

func TestAnInterruptedCommandIsRecorded(t *testing.T) {
	f := newFixture(t, `echo 1 > f`)
	ctx, cancel := context.WithCancel(t.Context())
	step, err := f.Begin(ctx, "step", nil)
	check(t, err)
	f.sh(`rm f`)
	cancel()
	checkpoint, changed, err := step.End(ctx)
	if check(t, err); !slices.Equal(changed, []string{"f"}) {
		t.Errorf("changed %q", changed)
	}
	f.undo(checkpoint)
	f.holds("f", "1\n")
}

func TestAnUndoThatWasCutShortCanBeRepeated(t *testing.T) {
	f := newFixture(t, `mkdir d; echo old | tee a b > d/c`)
	step := f.command(`echo new | tee a b made > d/c`)
	f.undo(step)
	f.sh(`echo new > b; echo user > d/c; echo ol > d/` + scratchName)
	f.Store = f.instance()
	redo, summary := f.undo(step)
	testkit.Has(t, summary, "Restored: a, b\n", "d/c (changed since)")
	f.holds("b", "old\n")
	f.sh(`test ! -e d/` + scratchName)
	f.undo(redo)
	for name, want := range map[string]string{"a": "new\n", "b": "new\n", "made": "new\n", "d/c": "user\n"} {
		f.holds(name, want)
	}
}

func TestRootGetsOwnersBack(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	f := newFixture(t, `mkdir d; echo 1 | tee d/f > g; chmod 4755 d/f; ln -s g link`)
	before := f.picture()
	steps := []event.Checkpoint{f.command(`chown -hR 54321:54321 d g link`), f.command(`echo 2 > g`)}
	plan, err := f.Plan(ids(steps...))
	check(t, err)
	testkit.Has(t, plan.Blocks, "owner 54321:54321 → 0:0")
	f.undo(steps...)
	f.looksLike(before)
	f.sh(`test -z "$(find . ! -user 0)"`)
}

func TestAnUndoneFileKeepsItsAttributes(t *testing.T) {
	f := newFixture(t, `echo old > f`)
	path, value := filepath.Join(f.ws, "f"), make([]byte, 4)
	if unix.Setxattr(path, "user.tag", []byte("blue"), 0) != nil {
		t.Skip("this file system has no extended attributes")
	}
	f.undo(f.edit("f", "new"))
	if _, err := unix.Getxattr(path, "user.tag", value); string(value) != "blue" {
		t.Errorf("the attribute is %q (%v)", value, err)
	}
}

func TestAFileToolsFoldersAndLinks(t *testing.T) {
	f := newFixture(t, `echo 1 > real; ln -s real alias`)
	before := f.picture()
	made := f.edit("a/b/c", "x")
	if !slices.Equal(made.Paths, []string{"a/b/c"}) || made.Count != 1 {
		t.Errorf("checkpoint %+v", made)
	}
	f.undo(made, f.edit("alias", "2"))
	f.looksLike(before)
	if same := f.edit("real", "1\n"); !reflect.DeepEqual(same, event.Checkpoint{}) {
		t.Errorf("no change gave %+v", same)
	}
	testkit.Has(t, f.edit("../outside", "x").Uncovered, "outside (outside the workspace)")
}

func TestLockedOutFilesGetTheirModesBack(t *testing.T) {
	f := newFixture(t, `mkdir a b; echo 1 | tee a/f b/f > g`)
	before := f.picture()
	f.undo(f.command(`chmod 000 a g; chmod 644 b`))
	f.looksLike(before)
}

func TestADeletedWorkspaceComesBack(t *testing.T) {
	f := newFixture(t, `mkdir a; echo 1 > a/f`)
	before := f.picture()
	step := f.command(`rm -r ../ws`)
	check(t, os.Mkdir(f.ws, 0o755))
	f.undo(step)
	f.looksLike(before)
}

func TestDiffIsTheNetChangeWithoutTheUsers(t *testing.T) {
	f := newFixture(t, `echo 0 | tee a b > c; echo 0 > mode; chmod 644 mode`)
	steps := []event.Checkpoint{f.edit("a", "1\n"), f.edit("b", "1\n"), f.command(`echo 2 > a; echo x > temp; echo 1 > c`)}
	f.sh(`echo user > b`)
	steps = append(steps, f.command(`rm temp; echo 2 > b; echo 0 > c; chmod 755 mode; ln -s a link`))
	blocks, err := f.Diff(ids(steps...))
	check(t, err)
	var got []string
	for _, block := range blocks {
		line := block.Title + " " + block.Text
		for _, hunk := range block.Hunks {
			line += fmt.Sprint(hunk.Lines)
		}
		got = append(got, line)
	}
	want := []string{"a [-0 +2]", "b [-0 +1]", "b [-user +2]", "link nothing → link to a", "mode mode 644 → 755"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestReportsOfManyFilesStaySmall(t *testing.T) {
	f := newFixture(t, ``)
	step := f.command(`for i in $(seq 300); do echo $i > f$i; done`)
	plan, err := f.Plan(ids(step))
	check(t, err)
	if step.Count != 300 || len(step.Paths) != maxNamed || len(plan.Blocks) != maxBlocks+1 {
		t.Errorf("%d of %d paths, %d blocks", len(step.Paths), step.Count, len(plan.Blocks))
	}
	testkit.Has(t, plan.Summary, "and 280 more")
}
