package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"pincer/tools"
	"pincer/workspace/text"
)

type editArgs struct {
	Path       string `json:"path" jsonschema:"relative path"`
	OldText    string `json:"old_text"`
	NewText    string `json:"new_text"`
	ReplaceAll bool   `json:"replace_all,omitempty"`
}

// Edit returns the edit_file tool.
func (f *Files) Edit() tools.Tool {
	const description = "Replace old_text with new_text in a file. Copy old_text exactly, with enough around it to match once, or set replace_all. Not for new files."
	return tools.New("edit_file", description, func(ctx context.Context, args editArgs) (tools.Call, error) {
		if args.OldText == "" {
			return tools.Call{}, errors.New("old_text is empty; to insert, quote a neighbouring line and repeat it in new_text; to create a file, use write_file")
		}
		c, err := f.newChange(ctx, args.Path)
		if err != nil {
			return tools.Call{}, err
		}
		c.reads = f.hidden(c.path.Abs)
		return c.call(c.planEdit(args)), nil
	})
}

func (c *change) planEdit(args editArgs) error {
	name := c.path.Shown
	switch err := c.load(); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w (write_file creates a file)", c.files.advise(c.path, err))
	case err != nil:
		return err
	case c.known == stale:
		return c.staleError()
	case text.Binary(c.before):
		return fmt.Errorf("%s is a binary file, which edit_file cannot change", name)
	case c.encoding.Wide() && !bytes.Equal(c.encoding.Encode(c.body), c.before):
		return fmt.Errorf("%s is damaged UTF-16, so an edit would change other bytes too; repair it first (iconv)", name)
	}
	done, err := text.Replace(c.body, args.OldText, args.NewText, args.ReplaceAll)
	var ambiguous *text.AmbiguousError
	switch {
	case errors.Is(err, text.ErrNoMatch):
		return fmt.Errorf("old_text %w in %s. %s", err, name, missAdvice(c.body, args))
	case errors.As(err, &ambiguous) && args.ReplaceAll:
		return fmt.Errorf("old_text is in %s only with other whitespace, and that way it %w; copy it exactly", name, err)
	case ambiguous != nil:
		return fmt.Errorf("old_text %w in %s; add neighbouring lines to make it unique, or set replace_all", err, name)
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case bytes.Equal(done.Body, c.body):
		return fmt.Errorf("this edit would leave %s as it is: new_text must differ from old_text by more than line ends", name)
	}
	c.proposed, c.summary = done.Body, fmt.Sprintf("Edited %s at line %d.", name, done.Line)
	if done.Count > 1 {
		c.summary = fmt.Sprintf("Edited %s in %d places, from line %d.", name, done.Count, done.Line)
	}
	if done.Forgiven {
		c.summary += " old_text differed in whitespace; the file's indentation was kept."
	}
	return nil
}

// missAdvice helps a model that quoted a file wrongly.
func missAdvice(body []byte, args editArgs) string {
	const maxLines, around, maxWidth, distinctive = 40, 8, 300, 12
	var advice strings.Builder
	if strings.ContainsFunc(args.OldText, func(r rune) bool { return r >= utf8.RuneSelf }) && !utf8.Valid(body) {
		advice.WriteString("The file is not UTF-8, so only its ASCII parts can be matched. ")
	}
	if len(args.NewText) >= distinctive && bytes.Contains(body, []byte(args.NewText)) {
		advice.WriteString("new_text is there already, so this edit may have been made. ")
	}
	nearest, first := text.Nearest(body, args.OldText)
	if nearest == nil {
		return advice.String() + "Nothing in it is alike; read the file and copy the text exactly."
	}
	// With their neighbours, the lines often spare a read.
	from := max(1, first-around)
	start := text.LinesOn(body, 0, from-1)
	end := text.LinesOn(body, start, min(first-from+lineCount(nearest)+around, maxLines))
	fmt.Fprintf(&advice, "Nothing was changed. The nearest text is at line %d. Copy old_text from these lines, which start at line %d, and call edit_file again:", first, from)
	for line := range bytes.Lines(body[start:end]) {
		advice.WriteString("\n" + text.Excerpt(text.TrimEnd(line), 0, maxWidth))
	}
	return advice.String()
}
