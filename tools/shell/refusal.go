package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"pincer/tools"
	"pincer/workspace/sandbox"
)

// hiddenNote names the hidden files that a command, or its errors, mention.
// Reading one fails silently, as it seems to hold only a comment.
func (s *Shell) hiddenNote(j *job, output string, failed bool) string {
	text := j.command.Line
	if failed {
		text += " " + tools.Clip(output, maxShown, "")
	}
	home, _ := os.UserHomeDir()
	var names []string
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`;|&<>()=:,", r) }) {
		path := filepath.Join(s.ws.Dir(), word)
		if rest, ok := strings.CutPrefix(strings.Replace(word, "$HOME", "~", 1), "~/"); ok {
			path = filepath.Join("/", home, rest)
		} else if filepath.IsAbs(word) {
			path = filepath.Clean(word)
		}
		if j.process.Hides(path) && len(names) < 5 && !slices.Contains(names, word) {
			names = append(names, word)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "Sandbox: hidden from commands: " + strings.Join(names, ", ") + ". If the command needs that, set unsandboxed: true."
}

// refusals names what the sandbox may have refused, and the argument that
// lifts it. The kernel does not say, so this goes by the errors that programs print.
func refusals(command sandbox.Command, output string, failed bool) (notes string) {
	output = strings.ToLower(tools.Clip(output, 2*maxShown, ""))
	says := func(phrases ...string) bool {
		for _, phrase := range phrases {
			if strings.Contains(output, phrase) {
				return true
			}
		}
		return false
	}
	// A command that succeeds may be showing a file that has these words, so it takes an error's exact shape.
	unwritable := says(": read-only file system", "] read-only file system") || failed && says("read-only file system", "erofs")
	switch {
	case unwritable && command.ReadOnly:
		notes = "Sandbox: this command ran as read-only. Use a file tool to write, or set unsandboxed: true."
	case unwritable || says(": device or resource busy") || failed && says("resource busy", "ebusy"):
		notes = "Sandbox: only the workspace and /tmp are writable, and secret files, .git/config, .git/hooks and agent settings " +
			"cannot be changed, moved or removed. If that is needed, set unsandboxed: true."
	case failed && says("(publickey", "host key verification failed", "could not read username", "eneedauth", "locate credentials"):
		notes = "Sandbox: commands get no credentials. If they are needed, set unsandboxed: true."
	case failed && says("operation not permitted", "no new privileges", "permission denied", "docker.sock", "sudo: "):
		notes = "Sandbox: commands get no privileges, and no devices or sockets from outside. If that is the cause, set unsandboxed: true."
	}
	switch {
	case command.Network:
	case says("could not resolve host:", "failure in name resolution") || failed && says("network is unreachable", "could not resolve",
		"couldn't resolve", "unable to resolve", "name or service not known", "eai_again", "enotfound", "enetunreach", "no such host",
		"failed to lookup address", "dial udp", "unknownhostexception", "failed to establish a new connection"):
		notes = lines(notes, "Sandbox: there is no network. If it is needed, set network: true.")
	case failed && says("connection refused", "econnrefused", "couldn't connect", "could not connect", "failed to connect"):
		notes = lines(notes, "Sandbox: there is no network, and localhost has only this session's jobs. "+
			"For any other server set network: true, or the user can allow net(localhost:PORT).")
	}
	return notes
}
