package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"pincer/internal/testkit"
	"pincer/workspace"
	"pincer/workspace/sandbox/helper"
)

// daemons leaves processes that ignore signals and hold a lock on the file "held".
const daemons = `exec 9>held; flock 9; trap '' TERM INT HUP; (setsid sleep 600 &); (env -i setsid sh -c 'sleep 600 &' &); (setsid unshare -Um sleep 600 2>&- &); echo up; `

// released reports whether all of those have gone.
func (w *world) released(wait bool) bool {
	file, err := os.Open(w.path("held"))
	w.must(err)
	defer file.Close()
	if wait {
		return syscall.Flock(int(file.Fd()), syscall.LOCK_EX) == nil
	}
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

func TestNothingOutlivesAStopOrTheSession(t *testing.T) {
	testkit.Need(t, "flock")
	for _, unsandboxed := range []bool{false, true} {
		for _, rest := range []string{"sleep 600", "true"} {
			t.Run(fmt.Sprint(unsandboxed, rest), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t)
				bystander, _ := w.job(Command{Line: "echo up; sleep 600"})
				p, _ := w.job(Command{Line: daemons + rest, Unsandboxed: unsandboxed})
				if w.released(false) {
					t.Fatal("the daemons are not running")
				}
				if p.Stop(); !w.released(false) {
					t.Error("a process survived Stop")
				}
				select {
				case <-bystander.Gone():
					t.Error("another command was stopped too")
				default:
				}
				w.job(Command{Line: daemons + rest, Unsandboxed: unsandboxed})
				if w.reopen(); !w.released(false) {
					t.Error("a process survived Close")
				}
			})
		}
	}
}

func TestNothingOutlivesAKilledPincer(t *testing.T) {
	if dir := os.Getenv("VICTIM_DIR"); dir != "" {
		w := &world{TB: t, Options: Options{Dir: dir, CacheDir: dir + "/../cache", Env: os.Environ(), Off: os.Getenv("VICTIM_OFF") == "true"}}
		p, _ := w.job(Command{Line: daemons + "sleep 600"})
		fmt.Println("up")
		<-p.Gone()
	}
	testkit.Need(t, "flock")
	for _, off := range []bool{false, true} {
		w := newWorld(t)
		w.open()
		victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		victim.Env = setenv(w.Env, "VICTIM_DIR="+w.Dir, fmt.Sprint("VICTIM_OFF=", off))
		output, err := victim.StdoutPipe()
		w.must(err)
		w.must(victim.Start())
		line, _ := bufio.NewReader(output).ReadString('\n')
		w.must(victim.Process.Kill())
		_ = victim.Wait()
		if line != "up\n" || !w.released(true) {
			t.Errorf("off %v: got %q", off, line)
		}
	}
}

func TestTheSandboxSurvivesKills(t *testing.T) {
	w := newWorld(t)
	w.host("git init -q; echo dummy >.env")
	w.run("kill -TERM 1; kill -QUIT 1; kill -KILL 1; kill -STOP 1")
	p, _ := w.job(Command{Line: "echo up; sleep 600"})
	w.must(w.box.system.helper.Process.Kill())
	if _, err := p.Wait(t.Context()); err == nil {
		t.Error("a lost command has no error")
	}
	_ = unix.Waitid(unix.P_PID, w.box.system.helper.Process.Pid, nil, unix.WEXITED|unix.WNOWAIT, nil)
	w.run("touch inside /tmp/a")
	w.refused("touch ../outside/a")
	if files := w.run("git add -A; git ls-files"); files != "inside\n" {
		t.Errorf("git added %q", files)
	}
}

func TestASandboxThatFailsItsTestStopsWatching(t *testing.T) {
	w := newWorld(t)
	w.Env = setenv(w.Env, "SHELLOPTS=noexec") // so the canary says nothing
	box := New(w.Options)
	defer box.Close()
	if box.Confined() == nil {
		t.Fatal("a silent canary was taken for proof")
	}
	<-box.guard.ctx.Done()
}

func TestOffAndClosed(t *testing.T) {
	w := newWorld(t)
	w.Off = true
	w.run("echo 1 >../outside/a")
	w.holds(w.outside+"/a", "1\n")
	if !errors.Is(w.box.Confined(), ErrOff) || w.box.Rehearses() {
		t.Error("a sandbox that is off claims to work")
	}
	w.must(w.box.Close())
	if _, err := w.box.Start(t.Context(), Command{Line: "true", Output: io.Discard}); err == nil {
		t.Error("a command started after Close")
	}
}

func TestTheHelperStartsBeforeSlowInitialisers(t *testing.T) {
	cmd := helperCommand(helper.KeeperName, os.Stdin)
	cmd.Env = []string{"GODEBUG=inittrace=1"}
	trace, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(trace), "init os ") || strings.Contains(string(trace), "init net ") {
		t.Errorf("%v\n%s", err, trace)
	}
	if testing.Short() {
		return
	}
	imports, err := exec.Command(testkit.Need(t, "go"), "list", "-deps", "./helper").Output()
	if err != nil || strings.Contains(string(imports), "\nregexp") || strings.Contains(string(imports), "\nnet\n") {
		t.Errorf("%v\n%s", err, imports)
	}
}

// greeter serves one line to whoever connects.
func (w *world) greeter(network, address string) net.Addr {
	listener, err := net.Listen(network, address)
	w.must(err)
	w.Cleanup(func() { listener.Close() })
	go greet(listener)
	return listener.Addr()
}

func greet(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		fmt.Fprintln(conn, "hello")
		conn.Close()
	}
}

// TestPeer is a program for commands to run: a server, or a client of a Unix socket.
func TestPeer(t *testing.T) {
	switch role := os.Getenv("PEER"); role {
	case "":
		t.Skip("only other tests run this")
	case "serve":
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println(listener.Addr().(*net.TCPAddr).Port)
		greet(listener)
	default:
		if _, err := net.Dial("unix", role); err != nil {
			t.Fatal(err)
		}
	}
}

func (w *world) peer(role string) string {
	if !workspace.Exists(w.path("peer")) {
		w.copySelf("peer")
	}
	return "PEER=" + role + " ./peer -test.run=^TestPeer$"
}

func TestTheMachinesNetworkIsReachedOnlyWhenAsked(t *testing.T) {
	w := newWorld(t)
	var allowed atomic.Bool
	port := w.greeter("tcp", "127.0.0.1:0").(*net.TCPAddr).Port
	w.HostPorts = func() []int {
		if allowed.Load() {
			return []int{port}
		}
		return nil
	}
	get := fmt.Sprintf("cat </dev/tcp/127.0.0.1/%d", port)
	w.refused(get)
	output, _, _ := w.exec(Command{Line: get, Network: true})
	testkit.Has(w, output, "hello")
	allowed.Store(true)
	testkit.Has(w, w.run(get), "hello")
	allowed.Store(false)
	w.refused(get)
}

func TestCommandsShareALoopback(t *testing.T) {
	w := newWorld(t)
	server, port := w.job(Command{Line: w.peer("serve")})
	testkit.Has(w, w.run("cat </dev/tcp/127.0.0.1/"+port), "hello")
	conn, err := w.box.Dial(t.Context(), "tcp", "localhost:"+port)
	w.must(err)
	defer conn.Close()
	greeting, _ := io.ReadAll(conn)
	testkit.Has(w, string(greeting), "hello")
	server.Stop()
	if _, err := w.box.Dial(t.Context(), "tcp", "127.0.0.1:"+port); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("dialling a stopped server: %v", err)
	}
}

func TestOutsideSocketsAreOutOfReach(t *testing.T) {
	for _, version := range []int{0, 6, 1} {
		w := newWorld(t)
		w.maxLandlock = version
		w.open()
		outside, inside := w.greeter("unix", w.outside+"/s"), w.greeter("unix", w.Dir+"/s")
		w.run(w.peer(inside.String()))
		if output, status, _ := w.exec(Command{Line: w.peer(outside.String()), Network: true}); status == 0 {
			t.Errorf("Landlock %d let a command connect: %s", version, output)
		}
	}
}

func TestARehearsalReachesNoJob(t *testing.T) {
	for _, version := range []int{0, 2} {
		w := newWorldIn(t, "/tmp")
		w.maxLandlock = version
		_, port := w.job(Command{Line: "echo $$ >pid; echo real >/tmp/a; exec env " + w.peer("serve")})
		var output strings.Builder
		r, err := w.box.Rehearse(t.Context(), "cat /tmp/a </dev/null; rm /tmp/a; cat </dev/tcp/127.0.0.1/"+port+"; kill -9 $(cat pid)", &output)
		w.must(err)
		_, err = r.Wait(t.Context())
		w.must(err)
		r.Close()
		testkit.Has(w, output.String(), "real", "Connection refused")
		testkit.Has(w, w.run("cat /tmp/a; cat </dev/tcp/127.0.0.1/"+port), "real", "hello")
	}
}
