package checkpoint

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"sync"
	"testing"
	"time"

	"pincer/agent/event"
	"pincer/internal/testkit"
)

func TestTheStoreIsPrivate(t *testing.T) {
	f := newFixture(t, `echo 1 > f`)
	f.undo(f.command(`rm f`))
	check(t, filepath.Walk(f.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestAChangeWithinOneClockTickIsSeen(t *testing.T) {
	f := newFixture(t, `echo a > f`)
	// A coarse clock leaves the stamp as it was; begin as if in the file's own tick.
	w, err := f.walker(t.Context())
	check(t, err)
	check(t, f.openMirror())
	tree, err := w.walk(nil)
	check(t, err)
	w.began = time.Unix(0, tree.child("f").changed)
	check(t, f.advance(t.Context(), w, tree, 100))
	step := &Step{store: f.Store, before: f.mirror.snapshot}
	check(t, step.keepJournal("step"))
	f.sh(`echo b > f`)
	now, err := w.walk(nil)
	check(t, err)
	tree.child("f").stamp = now.child("f").stamp

	checkpoint, _, err := step.End(t.Context())
	check(t, err)
	f.undo(checkpoint)
	f.holds("f", "a\n")
}

func TestALaterSessionReusesTheSnapshot(t *testing.T) {
	f := newFixture(t, `seq 50000 > big; echo 1 > f`)
	f.Warm(t.Context())
	stored := f.mirror.pack.size()
	f.Close()
	f.sh(`echo user > f`)
	f.Store = f.instance()
	before := f.picture()
	f.undo(f.command(`rm big f`))
	f.looksLike(before)
	if grown := f.mirror.pack.size() - stored; grown > 1000 {
		t.Errorf("the pack of %d bytes grew by %d", stored, grown)
	}
}

func TestADamagedPackIsRebuilt(t *testing.T) {
	f := newFixture(t, `echo precious > f; echo 1 > g`)
	f.Warm(t.Context())
	f.sh(`head -c 30 ../store/*.pack > ../cut; cat ../cut > ../store/` + packName)
	f.Store = f.instance()
	f.undo(f.command(`rm f`))
	f.holds("f", "precious\n")

	step := f.command(`: > ../store/` + packName + `; echo new > f`)
	testkit.Has(t, step.Uncovered, "f (no backup")
	f.undo(step, f.command(`rm g`))
	f.holds("f", "new\n")
	f.holds("g", "1\n")
}

func TestTheStoreKeepsToItsQuota(t *testing.T) {
	f := newFixture(t, `seq 2000 > f`)
	f.limits.quota, f.limits.garbage = 100_000, 20_000
	var steps []event.Checkpoint
	for range 20 {
		steps = append(steps, f.command(`echo more >> f`))
	}
	f.Close()
	var total int64
	check(t, filepath.Walk(f.dir, func(_ string, info fs.FileInfo, err error) error {
		total += info.Size()
		return err
	}))
	if total > 170_000 {
		t.Errorf("the store holds %d bytes", total)
	}
	if _, _, err := f.Revert(t.Context(), ids(steps...)); !errors.Is(err, errGone) {
		t.Errorf("undoing dropped steps: %v", err)
	}
	blocks, err := f.Diff(ids(steps...))
	check(t, err)
	testkit.Has(t, blocks, "+more", "backups are gone")
	_, summary := f.undo(steps[17:]...)
	testkit.Has(t, summary, "Restored: f")
}

func TestSweepDropsOnlyIdlePacks(t *testing.T) {
	f := newFixture(t, `echo 1 > f`)
	step := f.command(`rm f`)
	Sweep(filepath.Dir(f.dir), "*")
	f.sh(`test -f ../store/*.pack; touch -t 202001010000 ../store/*.pack ../store/steps/*`)
	Sweep(filepath.Dir(f.dir), "*")
	f.sh(`test ! -f ../store/*.pack`)
	f.undo(step)
	f.holds("f", "1\n")
}

func TestInstancesShareAStore(t *testing.T) {
	f := newFixture(t, ``)
	var group sync.WaitGroup
	for i := range 4 {
		s := f.instance()
		s.limits.garbage = 2000 // so that they also replace the pack under one another
		name := filepath.Join(f.ws, fmt.Sprint("f", i))
		group.Go(func() {
			for round := range 20 {
				want := fmt.Sprint(i, round)
				err := os.WriteFile(name, []byte(want), 0o644)
				step, beginErr := s.Begin(t.Context(), want, nil)
				if err = errors.Join(err, beginErr, os.WriteFile(name, nil, 0o644)); err != nil {
					t.Error(err)
					return
				}
				checkpoint, _, err := step.End(t.Context())
				blocks, diffErr := s.Diff(ids(checkpoint))
				testkit.Has(t, fmt.Sprint(err, diffErr, blocks), "<nil> <nil>", "-"+want)
			}
		})
	}
	group.Wait()
}

func TestAKillAtAnyMomentLosesNoFinishedStep(t *testing.T) {
	if ws := os.Getenv("CHECKPOINT_VICTIM"); ws != "" {
		f := &fixture{TB: t, ws: ws}
		f.Store = f.instance()
		f.limits.garbage = 5000
		for i := 0; ; i++ {
			step := f.step(nil, func() { check(t, os.WriteFile(filepath.Join(ws, "f"), fmt.Append(nil, os.Getpid(), i), 0o644)) })
			fmt.Println(step.ID)
		}
	}
	f := newFixture(t, `for i in $(seq 50); do echo $i > g$i; done`)
	for round := range 8 {
		victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		victim.Env = append(os.Environ(), "CHECKPOINT_VICTIM="+f.ws)
		out, err := victim.StdoutPipe()
		check(t, errors.Join(err, victim.Start()))
		var finished []string
		for lines := bufio.NewScanner(out); len(finished) < round*3 && lines.Scan(); {
			finished = append(finished, lines.Text())
		}
		check(t, victim.Process.Kill())
		_ = victim.Wait()

		f.Store = f.instance()
		if blocks, err := f.Diff(finished); err != nil || len(blocks) != min(round, 1) {
			t.Fatalf("finished steps give %v, %v", blocks, err)
		}
		before := f.picture()
		f.undo(f.command(`rm ./*`))
		f.looksLike(before)
	}
}

func TestEditsDoNotWaitForASnapshot(t *testing.T) {
	f := newFixture(t, `echo 1 > f`)
	release, err := f.acquire(t.Context())
	check(t, err)
	defer release()
	f.undo(f.edit("f", "2"))
	f.holds("f", "1\n")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := f.Begin(ctx, "step", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait gave %v", err)
	}
}

func TestACancelledSnapshotIsFinishedLater(t *testing.T) {
	f := newFixture(t, `echo 1 > a; echo 2 > b`)
	w, err := f.walker(t.Context())
	check(t, errors.Join(err, f.openMirror()))
	tree, err := w.walk(nil)
	check(t, err)
	f.close()
	if err := f.advance(f.closed, w, tree, 100); !errors.Is(err, context.Canceled) {
		t.Fatalf("a closed store went on: %v", err)
	}
	f.Store = f.instance()
	before := f.picture()
	f.undo(f.command(`rm a b`))
	f.looksLike(before)
}

func TestFormatOneStillOpens(t *testing.T) {
	sample, err := filepath.Abs("testdata/format1.zip")
	check(t, err)
	f := newFixture(t, `mkdir -p ../store/steps; cp '`+sample+`' ../store/steps; echo new > f; chmod 644 f`)
	f.undo(event.Checkpoint{ID: "format1"})
	f.holds("f", "old\n")
	f.holds("d/link", "old\n")
}

func TestNamesNeedNotBeUTF8(t *testing.T) {
	f := newFixture(t, ``)
	if os.WriteFile(filepath.Join(f.ws, "caf\xe9"), []byte("1"), 0o644) != nil {
		t.Skip("this file system takes only UTF-8 names")
	}
	f.undo(f.command(`rm caf*`))
	f.holds("caf\xe9", "1")
}

func FuzzIndex(f *testing.F) {
	shared := &node{name: "b", target: "c", unsure: true}
	base := &node{name: "a", children: []*node{shared, {name: "d"}}}
	f.Add(encodeNode(nil, base, nil))
	f.Add(encodeNode(nil, &node{children: []*node{shared, {name: "d", children: []*node{{name: "e"}}}}}, base))
	f.Fuzz(func(t *testing.T, index []byte) {
		for _, base := range []*node{nil, base} {
			if tree := decodeIndex(index, base); tree != nil && !reflect.DeepEqual(tree, decodeIndex(encodeNode(nil, tree, base), base)) {
				t.Error("an index changed on its way through")
			}
		}
	})
}
