package helper

import "syscall"

// serve does nothing: on macOS a keeper runs each command under sandbox-exec.
func serve() {}

func detached(uintptr) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// macOS hands every orphan to launchd, so only its session gives it away.
func adoptOrphans()                          {}
func hasChildren() bool                      { return false }
func hasUnadopted(members func() []int) bool { return len(members()) > 0 }
