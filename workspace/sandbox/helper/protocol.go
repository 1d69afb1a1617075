package helper

import (
	"bufio"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// Paths travel in gobs, since JSON would alter a name that is not UTF-8.

// Layout is what a session's commands see, beyond a read-only system.
type Layout struct {
	Grafts []Graft
	// Layers keeps the changes to overlaid folders.
	Layers string
	// Scratch is removed when the session ends.
	Scratch string
	// MaxLandlock, if set, acts as an older kernel would.
	MaxLandlock int
}

// Graft shows the folder From at the path To.
type Graft struct {
	From, To string
	Access   Access
}

// Access is what commands may do to a graft.
type Access int

// The kinds of access.
const (
	// Visible is read-only.
	Visible Access = iota
	// Project is writable, except by a read-only command or a rehearsal.
	Project
	// Temp is writable, except by a rehearsal.
	Temp
	// Store is always writable.
	Store
	// Cache is writable, with the changes kept in Layers.
	Cache
)

// Where commands find the sandbox's own files.
const (
	Own = "/dev/pincer"
	// Notes must hold the stand-ins, and HiddenDir for folders.
	Notes     = Own + "/notes"
	HiddenDir = "hidden.d"
	// Rehearsals is the folder of Layers that holds what rehearsals changed.
	Rehearsals = "rehearsals"
)

// Notice is what a command reads in place of a hidden file.
const Notice = "Pincer's sandbox hides this file. read_file can ask the user for it; a command needs unsandboxed: true."

// StandIn returns the file of Notes that replaces a hidden one. It is valid
// in the file's format, so that a program that loads it carries on.
func StandIn(path string) (name, text string) {
	switch filepath.Ext(path) {
	case ".json":
		return "hidden.json", `{"//": "` + Notice + "\"}\n"
	case ".xml":
		return "hidden.xml", "<settings><!-- " + Notice + " --></settings>\n"
	}
	return "hidden", "# " + Notice + "\n"
}

// Upper is the folder of a layer that holds its changes.
const Upper = "upper"

// LayerName names the layer over a path.
func LayerName(path string) string {
	sum := fnv.New64a()
	sum.Write([]byte(path))
	return strconv.FormatUint(sum.Sum64(), 36)
}

// Ready answers a Layout.
type Ready struct {
	Err string
	// Bare lists the caches that could not be overlaid.
	Bare []string
	// Rehearses says whether the workspace can be overlaid.
	Rehearses bool
}

// Requests on the control socket: one byte, with a new connection attached.
const (
	// OpRun also carries the command's output pipe. A Request follows on the
	// connection, Reports come back, and closing it for writing stops the command.
	OpRun = 'r'
	// OpSocket4 and OpSocket6 return a TCP socket of the session's network.
	OpSocket4 = '4'
	OpSocket6 = '6'
	// OpLayers returns the Layers folder, which may exist only for the helper.
	OpLayers = 'l'
)

// Request is one command.
type Request struct {
	Argv, Env []string
	Dir       string
	ReadOnly  bool
	Network   bool
	// Rehearsal, if set, names a folder of Rehearsals. The changes to each graft
	// go to Upper of the subfolder named by LayerName.
	Rehearsal string
	// Pin cannot be moved, Protect cannot be changed, and Hide cannot be read.
	Pin, Protect, Hide []string
}

// Report tells that a command has exited. The connection closes once the
// processes that it left have gone too.
type Report struct {
	Err     string
	Status  syscall.WaitStatus
	Lingers bool
}

// Write sends the report as a line, which is much quicker to read than a first gob.
func (r Report) Write(to io.Writer) { fmt.Fprintf(to, "%d %t %q\n", r.Status, r.Lingers, r.Err) }

// Read is the other end of Write.
func (r *Report) Read(from io.Reader) error {
	_, err := fmt.Fscanf(bufio.NewReader(from), "%d %t %q\n", &r.Status, &r.Lingers, &r.Err)
	return err
}

// Send passes one byte and some descriptors over a socket.
func Send(socket int, op byte, fds ...int) error {
	for {
		if err := syscall.Sendmsg(socket, []byte{op}, syscall.UnixRights(fds...), nil, 0); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// RemoveAll is os.RemoveAll, but also for folders that are read-only, as
// module caches and overlay work folders are.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// awaitHangUp returns when Pincer asks for a stop, or dies.
func awaitHangUp(conn io.Reader) { _, _ = io.Copy(io.Discard, conn) }
