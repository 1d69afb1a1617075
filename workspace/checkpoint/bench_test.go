package checkpoint

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func BenchmarkTree(b *testing.B) {
	for _, files := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) { benchmarkTree(b, files) })
	}
}

// benchmarkTree works on files of about 2 KB, twenty to a folder.
func benchmarkTree(b *testing.B, files int) {
	f := newFixture(b, `printf '*.o\nbuild/\n' > .gitignore`)
	for i := range files {
		dir := filepath.Join(f.ws, fmt.Sprint("a", i/1000), fmt.Sprint("b", i/20))
		if i%20 == 0 {
			check(b, os.MkdirAll(dir, 0o755))
		}
		check(b, os.WriteFile(filepath.Join(dir, fmt.Sprint("f", i)), bytes.Repeat(fmt.Appendf(nil, "line %d\n", i), 200), 0o644))
	}
	target := filepath.Join(f.ws, "a0/b0/f0")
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
			b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
