// Package helper is the other end of the sandbox: Pincer's own program, run
// again under another name to confine commands and to end what they leave.
//
// It takes over during package initialisation, which Go orders by import path
// once dependencies are met. So that it comes before the slow initialisers,
// nothing here may import regexp or net, however indirectly.
package helper

import (
	"os"
	"os/signal"
	"syscall"
)

// The names under which the program becomes a helper.
const (
	// SessionName confines the commands of one session.
	SessionName = "pincer-sandbox"
	// KeeperName watches over one command that the session helper does not run.
	KeeperName = "pincer-keeper"
)

// controlFD is the socket to Pincer that a helper inherits.
const controlFD = 3

func init() {
	if len(os.Args) != 1 || os.Args[0] != SessionName && os.Args[0] != KeeperName {
		return
	}
	syscall.CloseOnExec(controlFD)
	// Survive a command's stray kill. Ignoring these would pass on to children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGABRT)
	if os.Args[0] == SessionName {
		serve()
	} else {
		keep()
	}
	syscall.Exit(0) // os.Exit would dawdle under the race detector
}
