package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"pincer/tools"
	"pincer/workspace/text"
)

type writeArgs struct {
	Path    string `json:"path" jsonschema:"relative path"`
	Content string `json:"content"`
}

// Write returns the write_file tool.
func (f *Files) Write() tools.Tool {
	const description = "Create a file (and its folders), or replace all of one you have read. To change part of a file, use edit_file instead."
	return tools.New("write_file", description, func(ctx context.Context, args writeArgs) (tools.Call, error) {
		if strings.HasSuffix(args.Path, "/") {
			return tools.Call{}, fmt.Errorf("%s names a folder; give the path of a file, and its folders are made for it", args.Path)
		}
		c, err := f.newChange(ctx, args.Path)
		if err != nil {
			return tools.Call{}, err
		}
		return c.call(c.planWrite(args.Content)), nil
	})
}

func (c *change) planWrite(content string) error {
	if err := c.load(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch {
	case len(c.before) == 0 && c.known != stale:
	case c.known == unread:
		return fmt.Errorf("%s already exists and you have not read it; read it first, or use edit_file", c.path.Shown)
	case c.known != current:
		return c.staleError()
	case c.unseen > 0:
		return fmt.Errorf("you have read only part of %s, and this would replace all of it; use edit_file, or first read on from offset=%d. A line too long to show never counts as read", c.path.Shown, c.unseen)
	}
	if c.encoding != text.Plain {
		content = strings.TrimPrefix(content, "\uFEFF")
	}
	body, err := text.Overwrite(c.body, content)
	if err != nil {
		return fmt.Errorf("%s: %w", c.path.Shown, err)
	}
	c.proposed, c.known, c.unseen = body, current, 0
	size := count(lineCount(body), "line", "lines")
	if c.summary = fmt.Sprintf("Created %s (%s).", c.path.Shown, size); c.before != nil {
		c.summary = fmt.Sprintf("Replaced %s (%s; it had %d).", c.path.Shown, size, lineCount(c.body))
	}
	return nil
}
