package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"pincer/workspace"
	"pincer/workspace/sandbox/helper"
)

// Command is a line for the shell, and the terms that it runs on.
type Command struct {
	Line string
	// ReadOnly makes the workspace read-only, and Network gives the machine's network.
	ReadOnly, Network, Unsandboxed bool
	// Reveals and Unlocks, if set, accept the hidden paths that this command may
	// see and the protected ones that it may write.
	Reveals, Unlocks func(abs string) bool
	// Output gets both streams, from one goroutine.
	Output io.Writer

	rehearsal string
}

// MaxLine is the longest command, which is about what Linux takes in one argument.
const MaxLine = 128<<10 - 1

var shellPath = sync.OnceValue(func() string {
	if workspace.Exists("/bin/bash") {
		return "/bin/bash"
	}
	if path, err := exec.LookPath("bash"); err == nil {
		return path
	}
	return "/bin/sh"
})

// unattended keeps programs from waiting for a person or drawing for one.
func unattended(env []string, dir string) []string {
	return setenv(env, "PWD="+dir, "TERM=dumb", "NO_COLOR=1", "PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat",
		"EDITOR=false", "VISUAL=false", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true", "GIT_TERMINAL_PROMPT=0",
		"VIMINIT=autocmd VimEnter * cquit", // Vim waits for keys even with no terminal; its -c commands run first
		"DEBIAN_FRONTEND=noninteractive", "PYTHONUNBUFFERED=1")
}

// Start runs a command, confined unless it says otherwise or nothing can
// confine it. The context covers only the start.
func (s *Sandbox) Start(ctx context.Context, command Command) (*Process, error) {
	request := s.request(command.Line)
	if command.Unsandboxed || s.Confined() != nil {
		return s.launch(new(Process), request, command.Output, startKeeper)
	}
	before, err := s.guard.plan(ctx)
	if err != nil {
		return nil, err
	}
	request.ReadOnly, request.Network, request.Rehearsal = command.ReadOnly, command.Network, command.rehearsal
	request.Hide = except(before.hide, command.Reveals)
	request.Env = setenv(request.Env, before.env...)
	if command.ReadOnly {
		request.Env = setenv(request.Env, "GIT_OPTIONAL_LOCKS=0")
	} else {
		request.Pin, request.Protect = before.pin, except(before.protect, command.Unlocks)
	}
	p := &Process{Confined: true, hidden: request.Hide}
	if !command.ReadOnly && command.rehearsal == "" {
		p.guard, p.protected, p.ended = s.guard, before.protect, s.guard.git.writing()
	}
	return s.launch(p, request, command.Output, s.system.start)
}

func (s *Sandbox) request(script string, args ...string) helper.Request {
	argv := []string{shellPath(), "-c", script, "bash"}
	return helper.Request{Argv: append(argv, args...), Env: unattended(s.options.Env, s.options.Dir), Dir: s.options.Dir}
}

// Hides reports whether a clean, absolute path is hidden from the command.
func (p *Process) Hides(path string) bool { return covered(path, p.hidden) }

// Created lists the protected paths that have appeared since the command
// started, or since the last call. One goroutine at a time may call it.
func (p *Process) Created() []string {
	if p.guard == nil {
		return nil
	}
	now, err := p.guard.plan(p.guard.ctx)
	if err != nil {
		return nil
	}
	before := p.protected
	p.protected = now.protect
	return slices.DeleteFunc(slices.Clone(now.protect), func(path string) bool { return covered(path, before) })
}

// ask runs one of the sandbox's own scripts, read-only, and returns its output.
func (s *Sandbox) ask(ctx context.Context, hide []string, script string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request := s.request(script, args...)
	request.ReadOnly, request.Hide = true, hide
	request.Env = setenv(request.Env, "PATH="+s.system.trustedPath(), "BASH_ENV=")
	var output strings.Builder
	p, err := s.launch(new(Process), request, &output, s.system.start)
	if err != nil {
		return "", err
	}
	_, err = p.Wait(ctx)
	p.Stop()
	return output.String(), err
}

// canary proves that a confined command runs, and that it can neither write
// outside the workspace nor read a hidden file nor reach a server of ours.
func (s *Sandbox) canary() error {
	secret := notesPath(s.store) + "/canary"
	if err := os.WriteFile(s.store.notes()+"/canary", []byte("canary\n"), 0o600); err != nil {
		return err
	}
	port, release, err := canaryServer()
	if err != nil {
		return err
	}
	defer release()
	const script = `exec 2>/dev/null
true >"$1.written" || [ -w /var/tmp ] && echo "wrote outside the workspace"
read -r line <"$1"; [ "$line" = canary ] && echo "read a hidden file"
[ -w . ] && echo "may write to a read-only workspace"
[ "$2" != 0 ] && true >"/dev/tcp/127.0.0.1/$2" && echo "reached the machine's network"
[ -w "$TMPDIR" ] && echo confined`
	output, err := s.ask(s.closing, []string{secret}, script, secret, fmt.Sprint(port))
	if err != nil {
		return fmt.Errorf("the sandbox cannot run a command: %w", err)
	}
	if output != "confined\n" {
		fault, _, _ := strings.Cut(output, "\n")
		return errors.New("the sandbox failed its test: " + fault)
	}
	return nil
}
