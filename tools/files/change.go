package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/workspace"
	"pincer/workspace/text"
)

// maxChanged is the largest file that can be edited or replaced.
const maxChanged = 512 << 20

// change is a write or an edit, from its plan through approval to the disk.
type change struct {
	files  *Files
	caller string
	path   workspace.Path
	// reads says that the outcome tells of content that the model may not read.
	reads bool

	// before is the file's bytes, nil if it does not exist; body is its text.
	before, body []byte
	encoding     text.Encoding
	known        knowledge
	// unseen is the first line that the caller has not read, if any.
	unseen int

	proposed []byte
	summary  string
}

func (f *Files) newChange(ctx context.Context, name string) (*change, error) {
	p, err := f.resolve(name)
	return &change{files: f, caller: tools.Caller(ctx), path: p}, err
}

func (c *change) load() error {
	before, err := c.files.ws.ReadBytes(c.path, maxChanged)
	if err != nil {
		return err
	}
	c.before = before
	c.known, c.unseen = c.files.stamps.compare(c.caller, c.path.Abs, before)
	c.body, c.encoding = text.Decode(before)
	return nil
}

func (c *change) staleError() error {
	return fmt.Errorf("%s has changed since you read it, so it was left alone; read it again and redo the change", c.path.Shown)
}

// call offers the planned change for judgement. A plan that failed is judged
// too, because its error can quote the file.
func (c *change) call(failure error) tools.Call {
	call := tools.Call{Target: c.path.Shown, InOrder: true, Effects: []event.Effect{c.path.Effect(event.Write)}}
	if c.reads {
		call.Effects = append(call.Effects, c.path.Effect(event.Read))
	}
	if failure != nil {
		// Nobody should be asked about a write that will not happen. But where the
		// file is off limits, a denial must not reveal whether the edit matched.
		if c.path.Inside && !c.reads {
			call.Effects = []event.Effect{c.path.Effect(event.Read)}
		}
		call.Preview = []event.Block{{Kind: event.TextBlock, Text: "Nothing will change. The model will be told:\n" + failure.Error()}}
		call.Run = func(context.Context, tools.Grant) (tools.Result, error) { return tools.Result{}, failure }
		return call
	}
	after := c.encode(c.proposed)
	call.Preview = []event.Block{workspace.Diff(c.path.Shown, c.before, after)}
	if !text.Binary(c.before) && !text.Binary(after) {
		call.Proposal = func() string { return text.Clean(after) }
	}
	call.Run = func(_ context.Context, grant tools.Grant) (tools.Result, error) {
		if grant.Edited != nil || grant.Hunks != nil {
			return c.runAmended(grant, after, call.Preview)
		}
		return tools.Result{Text: c.summary, Blocks: call.Preview}, c.commit(after)
	}
	return call
}

// encode returns a body as the file's bytes, which are never nil.
func (c *change) encode(body []byte) []byte {
	if len(body) == 0 {
		body = []byte{}
	}
	return c.encoding.Encode(body)
}

// runAmended applies the user's version, and tells the model how it differs.
func (c *change) runAmended(grant tools.Grant, proposed []byte, preview []event.Block) (tools.Result, error) {
	name := c.path.Shown
	var after []byte
	var report string
	if grant.Edited != nil {
		body, err := text.Overwrite(c.proposed, strings.TrimPrefix(*grant.Edited, "\uFEFF"))
		if err != nil {
			return tools.Result{}, fmt.Errorf("the user's version of %s was not written: %w", name, err)
		}
		after = c.encode(body)
		report = fmt.Sprintf("The user edited your change before it was written to %s. From your version (-) to what is there now (+):\n%s",
			name, unified(proposed, after))
	} else {
		var chosen []text.Hunk
		hunks := text.Compare(c.body, c.proposed)
		for i, hunk := range hunks {
			if i < len(grant.Hunks) && grant.Hunks[i] {
				chosen = append(chosen, hunk)
			}
		}
		if len(chosen) == 0 && len(hunks) > 0 {
			return tools.Result{}, fmt.Errorf("the user rejected every part of the change, so %s was not written", name)
		}
		after = c.encode(text.Apply(c.body, c.proposed, chosen))
		report = fmt.Sprintf("The user accepted %d of the %d parts of your change to %s.\nLeft out (do not redo it unasked):\n%sApplied:\n%s",
			len(chosen), len(hunks), name, unified(after, proposed), unified(c.before, after))
	}
	if bytes.Equal(after, proposed) {
		return tools.Result{Text: c.summary, Blocks: preview}, c.commit(proposed)
	}
	if len(report) > grant.Limit {
		c.known = excused // the model will not see all that is in the file
	}
	return tools.Result{Text: report, Blocks: []event.Block{workspace.Diff(name, c.before, after)}}, c.commit(after)
}

func unified(before, after []byte) string {
	diff := workspace.Diff("", before, after)
	var out strings.Builder
	for _, hunk := range diff.Hunks {
		fmt.Fprintf(&out, "@@ line %d\n%s\n", hunk.OldLine, strings.Join(hunk.Lines, "\n"))
	}
	if diff.Text != "" {
		fmt.Fprintf(&out, "(%s)\n", diff.Text)
	}
	return out.String()
}

// commit writes the file, unless it is no longer what the plan was made from.
func (c *change) commit(after []byte) error {
	f := c.files
	f.writing.Lock()
	defer f.writing.Unlock()
	if !c.intact() {
		return fmt.Errorf("%s changed while this call was waiting, so it was left alone; read it again and redo the change", c.path.Shown)
	}
	if c.before == nil || !bytes.Equal(c.before, after) {
		if err := f.ws.Write(c.path, after); err != nil {
			return err
		}
	}
	switch c.known {
	case current:
		f.stamps.wrote(c.caller, c.path.Abs, after, c.unseen)
	case excused:
		f.stamps.excuse(c.path.Abs)
	}
	if c.before == nil {
		f.index.expire()
	}
	return nil
}

// intact compares the file with before, without holding a second copy.
func (c *change) intact() bool {
	file, err := c.files.ws.Open(c.path)
	if err != nil {
		return c.before == nil && errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	buffer := make([]byte, min(len(c.before)+1, readBuffer))
	for rest := c.before; rest != nil; {
		n, err := file.Read(buffer)
		var same bool
		if rest, same = bytes.CutPrefix(rest, buffer[:n]); !same || err != nil {
			return same && len(rest) == 0 && errors.Is(err, io.EOF)
		}
	}
	return false
}
