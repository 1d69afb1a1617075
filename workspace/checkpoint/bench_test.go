package checkpoint

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"pincer/agent/event"
)

func BenchmarkTree(b *testing.B) {
	for _, files := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) { benchmarkTree(b, files) })
	}
}

func benchmarkTree(b *testing.B, files int) {
	f := newFixture(b, `printf '*.o\nbuild/\n' > .gitignore`)
	target := f.fill(files, 20)[0]
	write := func() { check(b, os.WriteFile(target, []byte(time.Now().String()), 0o644)) }
	session := func() {
		f.Close()
		f.Store = f.instance()
		f.Warm(b.Context())
	}
	for _, job := range []struct {
		name string
		run  func()
	}{
		{"first snapshot", func() { _ = os.Remove(filepath.Join(f.dir, packName)); session() }},
		{"later session", session},
		{"command", func() { f.step(nil, write) }},
		{"edit", func() { f.step([]string{target}, write) }},
	} {
		b.Run(job.name, func(b *testing.B) {
			before := cpuTime(b)
			for b.Loop() {
				job.run()
			}
			reportCPU(b, cpuTime(b)-before)
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkUndo previews and takes back a turn that changed every file.
func BenchmarkUndo(b *testing.B) {
	rewrite := func(path string) error { return os.WriteFile(path, bytes.Repeat([]byte(path+"\n"), 20), 0o644) }
	respell := func(path string) error {
		return os.Rename(path, filepath.Join(filepath.Dir(path), strings.ToUpper(filepath.Base(path))))
	}
	for _, turn := range []struct {
		name   string
		steps  int
		change func(path string) error
	}{
		{"one command", 1, rewrite},
		{"100 commands", 100, rewrite},
		{"deleted", 1, os.Remove},
		{"renamed to capitals", 1, respell},
	} {
		for _, files := range []int{1_000, 10_000} {
			b.Run(fmt.Sprint(turn.name, "/", files), func(b *testing.B) {
				f := newFixture(b, ``)
				paths := f.fill(files, files/10)
				var steps []event.Checkpoint
				for step := range turn.steps {
					steps = append(steps, f.step(nil, func() {
						for i := step; i < files; i += turn.steps {
							check(b, turn.change(paths[i]))
						}
					}))
				}
				var spent time.Duration
				for b.Loop() {
					before := cpuTime(b)
					_, err := f.Plan(ids(steps...))
					check(b, err)
					redo, _ := f.undo(steps...)
					spent += cpuTime(b) - before
					b.StopTimer()
					if f.undo(redo); redo.Count < files {
						b.Fatalf("only %d files came back", redo.Count)
					}
					b.StartTimer()
				}
				reportCPU(b, spent)
			})
		}
	}
}

// fill makes files of about 2 KB, and returns their paths.
func (f *fixture) fill(files, perFolder int) (paths []string) {
	for i := range files {
		dir := filepath.Join(f.ws, fmt.Sprint("a", i/1000), fmt.Sprint("b", i/perFolder))
		if i%perFolder == 0 {
			check(f, os.MkdirAll(dir, 0o755))
		}
		paths = append(paths, filepath.Join(dir, fmt.Sprint("f", i)))
		check(f, os.WriteFile(paths[i], bytes.Repeat(fmt.Appendf(nil, "line %d\n", i), 200), 0o644))
	}
	return paths
}

// reportCPU adds the figure that a busy machine disturbs least.
func reportCPU(b *testing.B, spent time.Duration) {
	b.ReportMetric(spent.Seconds()*1000/float64(b.N), "cpu-ms/op")
}
