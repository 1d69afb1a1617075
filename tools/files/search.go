package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/workspace"
	"pincer/workspace/grep"
	"pincer/workspace/walk"
)

const maxPattern = 8 << 10

type searchArgs struct {
	Pattern string `json:"pattern" jsonschema:"RE2 regexp; (?i) ignores case"`
	Path    string `json:"path,omitempty"`
	Glob    string `json:"glob,omitempty"`
}

// Search returns the search tool.
func (f *Files) Search() tools.Tool {
	const description = "Find matching lines in files, as path:line:text. Use it instead of grep. Skips ignored, binary and secret files. Not for file names."
	return tools.New("search", description, func(_ context.Context, args searchArgs) (tools.Call, error) {
		s, err := f.newSearch(args)
		if err != nil {
			return tools.Call{}, err
		}
		target := `"` + args.Pattern + `"`
		if where := filepath.Join(s.root.Shown, args.Glob); where != "." {
			target += " in " + where
		}
		return tools.Call{Target: target, Effects: []event.Effect{s.root.Effect(event.Read)}, Run: s.run}, nil
	})
}

type search struct {
	files   *Files
	root    workspace.Path
	only    filter
	expr    string
	pattern *grep.Pattern
	// note says that the pattern was not taken as given.
	note string
	// opened says that some file was searched.
	opened atomic.Bool
}

func (f *Files) newSearch(args searchArgs) (*search, error) {
	if args.Pattern == "" || len(args.Pattern) > maxPattern {
		return nil, fmt.Errorf("the pattern must have 1 to %d bytes; to find files by name, use list_directory", maxPattern)
	}
	root, err := f.resolve(args.Path)
	if err != nil {
		return nil, err
	}
	if slices.Contains(strings.Split(root.Shown, "/"), ".git") {
		return nil, errors.New(".git is never searched; use git log -S or git grep")
	}
	s := &search{files: f, root: root, expr: args.Pattern}
	if s.only, err = newFilter(args.Glob, root); err != nil {
		return nil, err
	}
	if s.pattern, err = grep.Compile(s.expr); err != nil {
		s.note = fmt.Sprintf("\n[Searched as plain text, because the pattern is not a valid RE2 regexp (%.200s).]", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
		s.pattern, err = grep.Compile(regexp.QuoteMeta(s.expr))
	}
	return s, err
}

func (s *search) run(ctx context.Context, grant tools.Grant) (tools.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, walkTime)
	defer cancel()
	var found findings
	scan := s.file
	if isFolder(s.root) {
		scan = s.tree
	}
	notes, err := walkNotes(scan(ctx, &found))
	if err != nil {
		return tools.Result{}, s.files.advise(s.root, err)
	}
	if found.lines == 0 && s.files.hidden(s.root.Abs) {
		return tools.Result{}, s.withheld()
	}
	if notes += s.note; found.lines == 0 {
		return tools.Result{Text: "No matches." + s.missAdvice() + notes}, nil
	}
	return tools.Result{Text: found.report(room(grant.Limit)-len(notes)) + notes}, nil
}

func (s *search) withheld() error {
	return fmt.Errorf("%s is secret or denied, so search does not show it; use read_file", s.root.Shown)
}

func (s *search) missAdvice() string {
	switch {
	case s.only.glob != "" && !s.opened.Load():
		return " No file fits the glob; write it like *.go, src/**/*.ts or *.{c,h}. To search an ignored path, give it as path."
	case s.namesFile():
		return " That is the name of a file; read_file shows what it holds."
	case strings.Contains(s.expr, "\n"), strings.Contains(s.expr, `\n`):
		return " Each line is matched by itself, so a pattern cannot span lines."
	case strings.Contains(s.expr, `\|`):
		return ` Write alternatives as a|b; \| is a plain bar.`
	}
	return " Ignored, binary and secret files are skipped; to search an ignored path, give it as path."
}

func (s *search) namesFile() bool {
	p, err := s.files.ws.Resolve(s.expr)
	return err == nil && p.Inside && !s.files.hidden(p.Abs) && workspace.Exists(p.Abs) && !isFolder(p)
}

func (s *search) file(ctx context.Context, found *findings) (walk.Skipped, error) {
	if s.files.hidden(s.root.Abs) {
		return walk.Skipped{}, s.withheld()
	}
	file, err := s.files.ws.Open(s.root)
	if err != nil {
		return walk.Skipped{}, err
	}
	defer file.Close()
	s.opened.Store(true)
	hits, err := found.scan(s.pattern.NewScanner(), workspace.Interruptible(ctx, file))
	if errors.Is(err, grep.ErrBinary) {
		err = fmt.Errorf("%s %w, so it is not searched", s.root.Shown, err)
	}
	found.add(s.root.Shown, hits)
	return walk.Skipped{}, err
}

func (s *search) tree(ctx context.Context, found *findings) (walk.Skipped, error) {
	var unreadable atomic.Int64
	skipped, err := walk.Walk(ctx, s.files.ws, s.root, func() walk.Visitor {
		scanner := s.pattern.NewScanner()
		return func(e walk.Entry) bool {
			if !e.Type.IsRegular() || !s.only.passes(e) {
				return s.files.enters(s.root, e)
			}
			s.opened.Store(true)
			var hits fileHits
			err := workspace.ReadIn(e.Dir, e.Name, func(file io.Reader) (err error) {
				hits, err = found.scan(scanner, workspace.Interruptible(ctx, file))
				return err
			})
			if err != nil && !errors.Is(err, grep.ErrBinary) && ctx.Err() == nil {
				unreadable.Add(1)
			}
			// Not even a count may depend on what a hidden file holds.
			if hits.count > 0 && !s.files.hidden(filepath.Join(s.root.Abs, e.Rel)) {
				found.add(filepath.Join(s.root.Shown, e.Rel), hits)
			}
			return false
		}
	})
	skipped.Unreadable += int(unreadable.Load())
	return skipped, err
}
