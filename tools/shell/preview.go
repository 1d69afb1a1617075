package shell

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"pincer/agent/event"
	"pincer/workspace"
	"pincer/workspace/sandbox"
)

// Limits on what a preview shows.
const (
	maxPreviewFiles = 200
	maxPreviewLines = 20_000
	maxPreviewFile  = 4 << 20
)

// rehearse runs a command on a copy, and shows its output and what it changed there.
func (s *Shell) rehearse(ctx context.Context, args arguments) ([]event.Block, error) {
	printed := newOutput(nil)
	rehearsal, err := s.box.Rehearse(ctx, args.Command, printed)
	if err != nil {
		return nil, err
	}
	defer rehearsal.Close()
	end, err := await(ctx, rehearsal.Process, args.timeout())
	if err != nil {
		return nil, err
	}
	goneWithin(ctx, rehearsal.Process, strayGrace)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	diffs := s.diffs(rehearsal.Changes())
	if args.Network || args.Unsandboxed {
		end.note("The preview ran in the sandbox with no network, so the real run may do more.")
	}
	return append([]event.Block{terminal(args.Command, printed.take(), end)}, diffs...), nil
}

func (s *Shell) diffs(changes []sandbox.Change) (blocks []event.Block) {
	var inGit, unshown, length int
	for _, change := range changes {
		path := s.ws.At(change.Path)
		switch {
		case !path.Inside || strings.Contains("/"+path.Shown+"/", "/.git/"):
			inGit++
		case len(blocks) >= maxPreviewFiles || length >= maxPreviewLines:
			unshown++
		default:
			if block, changed := diff(path.Shown, change); changed {
				blocks = append(blocks, block)
				for _, hunk := range block.Hunks {
					length += len(hunk.Lines)
				}
			}
		}
	}
	var remarks string
	if unshown > 0 {
		remarks = fmt.Sprintf("More paths written or removed: %d.", unshown)
	}
	if inGit > 0 {
		remarks = lines(remarks, fmt.Sprintf("Paths written or removed under .git: %d.", inGit))
	}
	if len(blocks) == 0 && remarks == "" {
		remarks = "No file in the workspace would change."
	}
	if remarks != "" {
		blocks = append(blocks, event.Block{Kind: event.TextBlock, Text: remarks})
	}
	return blocks
}

func diff(name string, change sandbox.Change) (block event.Block, changed bool) {
	before, after := readVersion(change.Before), readVersion(change.After)
	if before.remark != "" || after.remark != "" { // contents cannot be compared
		before.data, after.data = before.data[:0], after.data[:0]
	}
	same := change.Before != "" && change.After != "" && bytes.Equal(before.data, after.data) && before.remark+after.remark == ""
	if same && before.mode == after.mode {
		return block, false
	}
	block = workspace.Diff(name, before.data, after.data)
	if same {
		block.Text = ""
	}
	remarks := []string{block.Text, max(before.remark, after.remark)}
	if (before.mode|after.mode)&fs.ModeSymlink != 0 {
		remarks = append(remarks, "link")
	} else if change.Before != "" && change.After != "" && before.mode != after.mode {
		remarks = append(remarks, fmt.Sprintf("mode %o to %o", before.mode.Perm(), after.mode.Perm()))
	}
	block.Text = strings.Join(slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" }), ", ")
	return block, true
}

// version is one side of a change. Its data is nil if it does not exist, and
// its remark says why one that does has no contents to show.
type version struct {
	data   []byte
	mode   fs.FileMode
	remark string
}

func readVersion(path string) version {
	info, err := os.Lstat(path)
	if err != nil {
		return version{}
	}
	v := version{data: []byte{}, mode: info.Mode()}
	switch {
	case info.IsDir():
		v.remark = "empty folder"
	case v.mode&fs.ModeSymlink != 0:
		target, _ := os.Readlink(path)
		v.data = []byte(target + "\n")
	case !v.mode.IsRegular():
		v.remark = "special file"
	case info.Size() > maxPreviewFile:
		v.remark = "too large to compare"
	default:
		if data, err := os.ReadFile(path); err == nil {
			v.data = data
		} else {
			v.remark = "unreadable"
		}
	}
	return v
}
