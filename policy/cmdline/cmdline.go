// Package cmdline works out from a parse what a bash command line would run
// and which files it names. It judges nothing and does no I/O.
package cmdline

import (
	"errors"
	"fmt"
	"strings"
)

const (
	// maxLine is above what a kernel passes as one argument.
	maxLine = 256 << 10
	// maxDepth bounds substitutions, wrappers and scripts inside one another.
	maxDepth = 32
	// maxWork bounds a line whose loops, braces or wrappers multiply its words.
	// A unit is a byte of text; each word and path costs wordWork besides.
	maxWork  = 4 << 20
	wordWork = 128
)

// Scratch is the folder that $TMPDIR stands for.
const Scratch = "/tmp"

// Place is where a line starts to run.
type Place struct {
	Dir, Home string
	// Resolve follows the links in an absolute path.
	Resolve func(abs string) string
	// Exists reports that an absolute path is there.
	Exists func(abs string) bool
}

// Line is every command in a line, substitutions included, and every file
// that it redirects to or from.
type Line struct {
	Commands  []Command
	Redirects []File
}

// Command is one program with its arguments.
type Command struct {
	// Text is the words, unquoted and joined by spaces.
	Text string
	// Spellings are Text, the command as typed, and both with wrappers such as
	// "timeout 5" in front. Any of them says all that runs.
	Spellings []string
	// Plain is Text without the program's folder or git's own options.
	Plain string
	// Open says that part of Plain is known only at run time. Known is the
	// text before that part.
	Open  bool
	Known string
	// Prefix is the start of Text that says what kind of work this is. It is
	// empty if other words after any such start could make it do anything.
	Prefix string
	// Unwritten says that it runs code which Text does not show.
	Unwritten bool
	// ReadOnly says that it changes nothing and reads only Files.
	ReadOnly bool
	// Wrapper says that it does nothing but start other commands of the line.
	Wrapper bool
	// Discards says that it throws away git work or history.
	Discards bool
	Files    []File
}

// Verbatim is a command of which only the text is known.
func Verbatim(text string) Command {
	if strings.TrimSpace(text) == "" {
		text = "''" // so that a rule can name it
	}
	return Command{Text: text, Spellings: []string{text}, Plain: text}
}

// Use is what a command does with a file.
type Use int

// The uses. Those from Write on change the file.
const (
	// Look reads names and sizes only, or does something unknown.
	Look Use = iota
	// Print may show a file's content.
	Print
	// PrintTree may show the content of everything below a folder.
	PrintTree
	Write
	// Remove deletes or moves a file, or a folder with all below it.
	Remove
)

// File is a word that is, or may be, a path.
type File struct {
	// Word is the path as the line gives it. Named is that made absolute, and
	// Path is Named with links resolved.
	Word, Named, Path string
	Use               Use
	// Glob says that the paths are patterns, in which "**" is any number of
	// folders. FollowsLinks says that links among the matches are opened.
	Glob, FollowsLinks bool
	// Unknown says that part of the path is known only at run time.
	Unknown bool
	// OnlyNames says that nothing is opened, as by ls. OnlyEdits says that a file
	// is printed only if it differs from git's index.
	OnlyNames, OnlyEdits bool
	// Repository says that it stands for all that git tracks, above the workspace too.
	Repository bool
}

// Parse analyses a line. It fails on bad syntax and past its limits.
func Parse(line string, place Place) (Line, error) {
	if len(line) > maxLine {
		return Line{}, fmt.Errorf("it is longer than %d KiB", maxLine>>10)
	}
	// Bash and the parser disagree on these, so the parse would prove nothing.
	if strings.ContainsAny(line, "\x00\r") {
		return Line{}, errors.New(`it holds a NUL or a carriage return; write $'\r' for the latter`)
	}
	w := &walker{place: place, dirs: []string{place.Dir}, visited: []string{place.Dir}}
	w.script(line)
	return w.line, w.err
}
