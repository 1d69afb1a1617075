package files

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"pincer/workspace/grep"
	"pincer/workspace/text"
)

const (
	maxMatches = 200
	// minPerFile lines of each file are shown when not all matches fit.
	minPerFile = 3
	matchWidth = 240
	// A model miscounts more lines than this, so it is given their number.
	countedByEye = 5
)

// fileHits is the number of matching lines in a file, and the first of them.
type fileHits struct {
	name  string
	count int
	lines []string
}

// findings counts every match of a search, and keeps those that may be shown.
// What it reports does not depend on the order in which files are added.
type findings struct {
	mu           sync.Mutex
	kept         []fileHits
	files, lines int
}

// perFile is how many lines a file may show. It only ever falls.
func (f *findings) perFile() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.lines <= maxMatches {
		return maxMatches
	}
	return max(minPerFile, maxMatches/f.files)
}

func (f *findings) scan(scanner *grep.Scanner, file io.Reader) (fileHits, error) {
	var hits fileHits
	keep := 0
	err := scanner.Scan(file, func(m grep.Match) {
		if hits.count++; hits.count == 1 {
			keep = f.perFile()
		}
		if hits.count <= keep {
			hits.lines = append(hits.lines, fmt.Sprintf(":%d:%s\n", m.Number, text.Excerpt(m.Line, m.At, matchWidth)))
		}
	})
	return hits, err
}

func (f *findings) add(name string, hits fileHits) {
	f.mu.Lock()
	defer f.mu.Unlock()
	hits.name = name
	f.files, f.lines = f.files+1, f.lines+hits.count
	if f.kept = append(f.kept, hits); len(f.kept) > 4*maxMatches {
		f.prune()
	}
}

func (f *findings) prune() {
	slices.SortFunc(f.kept, func(a, b fileHits) int { return strings.Compare(a.name, b.name) })
	f.kept = f.kept[:min(len(f.kept), maxMatches)]
}

func (f *findings) report(room int) string {
	f.prune()
	var out strings.Builder
	shown, perFile := 0, f.perFile()
files:
	for _, hits := range f.kept {
		name := quoted(hits.name)
		for _, line := range hits.lines[:min(len(hits.lines), perFile)] {
			if shown == maxMatches || shown > 0 && out.Len()+len(name)+len(line) > room {
				break files
			}
			out.WriteString(name + line)
			shown++
		}
		if hits.count > perFile && f.files > 1 {
			fmt.Fprintf(&out, "[%d more in this file]\n", hits.count-perFile)
		}
	}
	if shown < f.lines {
		fmt.Fprintf(&out, "[%d of %d matching lines in %s. Narrow the pattern, path or glob.]", shown, f.lines, count(f.files, "file", "files"))
	} else if shown > countedByEye {
		fmt.Fprintf(&out, "[%d matching lines in %s.]", shown, count(f.files, "file", "files"))
	}
	return strings.TrimSuffix(out.String(), "\n")
}
