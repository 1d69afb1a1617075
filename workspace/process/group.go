package process

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// Group prepares a command made with exec.CommandContext: it gets no terminal,
// and cancelling ends its children too. On Linux it also dies with Pincer.
func Group(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setpgid = true, false
	dieWithParent(cmd.SysProcAttr)
	cmd.Cancel = func() error {
		leader := cmd.Process.Pid
		family := freeze(func(p Entry) bool { return p.PID == leader || p.Session == leader })
		if len(family) == 0 {
			return os.ErrProcessDone
		}
		Signal(family, syscall.SIGKILL)
		return nil
	}
	if cmd.WaitDelay == 0 {
		cmd.WaitDelay = time.Second // a child may hold the output open
	}
}

// freeze stops a family and returns it. A member that was killed at once could
// leave behind a child forked since the table was read; a stopped one keeps it.
func freeze(match func(Entry) bool) []int {
	const rounds = 100 // a member that is not ours to stop may fork for ever
	var frozen []int
	for range rounds {
		fresh := slices.DeleteFunc(Family(match), func(pid int) bool { return slices.Contains(frozen, pid) })
		if len(fresh) == 0 {
			break
		}
		Signal(fresh, syscall.SIGSTOP)
		frozen = append(frozen, fresh...)
	}
	return frozen
}

// Entry is one living process.
type Entry struct{ PID, Parent, Session int }

// Family lists the living processes that match, and all their descendants.
func Family(match func(Entry) bool) []int {
	var family []int
	children := map[int][]int{}
	for _, p := range table() {
		if match(p) {
			family = append(family, p.PID)
		} else {
			children[p.Parent] = append(children[p.Parent], p.PID)
		}
	}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i]]...)
	}
	return family
}

// Signal sends a signal to each process that is still there.
func Signal(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal)
	}
}
