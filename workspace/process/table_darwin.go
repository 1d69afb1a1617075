package process

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// dieWithParent does nothing: macOS has no such setting.
func dieWithParent(*syscall.SysProcAttr) {}

func table() []Entry {
	const zombie = 5
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var entries []Entry
	for i := range all {
		pid := int(all[i].Proc.P_pid)
		if pid == 0 || all[i].Proc.P_stat == zombie {
			continue
		}
		session, _ := unix.Getsid(pid)
		entries = append(entries, Entry{PID: pid, Parent: int(all[i].Eproc.Ppid), Session: session})
	}
	return entries
}
