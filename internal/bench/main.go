//go:build linux

// Bench measures whole processes against the same scripted model: Pincer, and
// the pi coding agent if it is installed. It prints a Markdown table.
//
//	go run ./internal/bench -pincer ./pincer [-pi PATH] [-runs N]
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// figures are one trial's samples, by the row that they belong in.
type figures map[string][]float64

const trialFlag = "-trial"

func main() {
	var err error
	if len(os.Args) == 5 && os.Args[1] == trialFlag {
		err = inside(os.Args[2], os.Args[3], os.Args[4])
	} else {
		err = compare()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func compare() error {
	programs := map[string]*string{
		"pincer": flag.String("pincer", "./pincer", "the Pincer binary"),
		"pi":     flag.String("pi", "", "the pi command, to measure beside it"),
	}
	runs := flag.Int("runs", 3, "runs of each measure")
	flag.Parse()
	names := slices.DeleteFunc([]string{"pincer", "pi"}, func(name string) bool { return *programs[name] == "" })

	samples := map[string]figures{"pincer": {}, "pi": {}}
	// Contenders take turns, so that a busy spell falls on all of them.
	for range *runs {
		for _, m := range measures {
			for _, name := range names {
				trial, err := isolated(name, *programs[name], m.name)
				if err != nil {
					return fmt.Errorf("%s, %s: %w", name, m.name, err)
				}
				for row, values := range trial {
					samples[name][row] = append(samples[name][row], values...)
				}
			}
		}
	}
	fmt.Printf("| Measure | %s |\n|---|%s\n", strings.Join(names, " | "), strings.Repeat("--:|", len(names)))
	for _, row := range rows {
		fmt.Printf("| %s |", row)
		for _, name := range names {
			values := samples[name][row]
			slices.Sort(values)
			fmt.Printf(" %.2f |", values[len(values)/2])
		}
		fmt.Println()
	}
	return nil
}

// isolated runs one trial with only a loopback network, and in a process
// namespace that takes every leftover process with it.
func isolated(name, program, measure string) (figures, error) {
	program, err := exec.LookPath(program)
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return nil, err
	}
	cmd := exec.Command("/proc/self/exe", trialFlag, name, program, measure)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID, Unshareflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	output, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	var trial figures
	return trial, json.Unmarshal(output, &trial)
}

func inside(name, program, measureName string) error {
	if err := unix.Mount("proc", "/proc", "proc", 0, ""); err != nil {
		return fmt.Errorf("mounting /proc: %w", err)
	}
	if output, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		return fmt.Errorf("raising the loopback with iproute2: %w %s", err, output)
	}
	s, err := newStage(contenders[name], program)
	if err != nil {
		return err
	}
	defer os.RemoveAll(s.root)
	at := slices.IndexFunc(measures, func(m measure) bool { return m.name == measureName })
	trial, err := measures[at].take(s)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(trial)
}
