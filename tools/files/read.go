package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/dustin/go-humanize"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/tools/content"
	"pincer/workspace"
	"pincer/workspace/text"
)

const (
	// maxWhole is the largest file that a read takes in whole, to hash it and count its lines.
	maxWhole     = 1 << 20
	readBuffer   = 128 << 10
	maxImageFile = 50 << 20
)

type readArgs struct {
	Path   string `json:"path" jsonschema:"relative path"`
	Offset int    `json:"offset,omitempty" jsonschema:"first line, from 1; only for long files"`
	Limit  int    `json:"limit,omitempty" jsonschema:"lines; leave out to read all"`
}

// Read returns the read_file tool.
func (f *Files) Read() tools.Tool {
	const description = "Read a text or image file. Long files come in pages. To find text, use search instead."
	return tools.New("read_file", description, func(_ context.Context, args readArgs) (tools.Call, error) {
		if args.Offset < 0 || args.Limit < 0 {
			return tools.Call{}, errors.New("offset and limit cannot be negative: offset is a line number from 1, limit a number of lines")
		}
		p, err := f.resolve(args.Path)
		return tools.Call{
			Target:  p.Shown,
			Effects: []event.Effect{p.Effect(event.Read)},
			Run: func(ctx context.Context, grant tools.Grant) (tools.Result, error) {
				return f.read(ctx, p, page{first: max(args.Offset, 1), lines: args.Limit, room: room(grant.Limit)})
			},
		}, err
	})
}

// Attach reads a mentioned file, folder or image in about limit bytes of text.
// The caller has had the path judged.
func (f *Files) Attach(ctx context.Context, p workspace.Path, limit int) (event.Attachment, error) {
	attachment := event.Attachment{Name: p.Shown, Mentioned: true}
	var result tools.Result
	var err error
	if isFolder(p) {
		result, err = f.list(ctx, p, filter{}, room(limit))
	} else {
		result, err = f.read(ctx, p, page{first: 1, room: room(limit)})
	}
	if attachment.Text = result.Text; len(result.Blocks) > 0 {
		attachment.Image = result.Blocks[0].Image
	}
	return attachment, err
}

func (f *Files) read(ctx context.Context, p workspace.Path, pg page) (tools.Result, error) {
	file, err := f.ws.Open(p)
	if err != nil {
		return tools.Result{}, f.advise(p, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return tools.Result{}, err
	}
	head, whole, err := readHead(file, info.Size())
	if err != nil {
		return tools.Result{}, err
	}
	all := io.MultiReader(bytes.NewReader(head), workspace.Interruptible(ctx, file))
	size := func() string { return humanize.Bytes(uint64(info.Size())) }

	var result tools.Result
	var unseen int
	switch {
	case text.Binary(head) && content.IsImage(head):
		result, err = readImage(p, all, info.Size())
	case content.IsSQLite(head):
		result.Text = fmt.Sprintf("%s is an SQLite database (%s). Query it with sql_query, starting with: select sql from sqlite_schema", p.Shown, size())
	case text.Binary(head):
		result.Text = fmt.Sprintf("%s is a binary file (%s, %s), so it is not shown.", p.Shown, http.DetectContentType(head), size())
	case whole != nil:
		body, _ := text.Decode(whole)
		body, _ = text.CRToLF(body)
		result.Text, unseen, err = pg.read(bufio.NewReaderSize(bytes.NewReader(body), min(len(body), readBuffer)), func() string { return fmt.Sprint(lineCount(body)) })
	default:
		if text.EncodingOf(head) != text.Plain {
			all = text.NewReader(all)
		}
		result.Text, unseen, err = pg.read(bufio.NewReaderSize(all, readBuffer), func() string { return "a " + size() + " file" })
	}
	if err != nil {
		return result, err
	}
	version := infoVersion(info)
	if whole != nil {
		version = contentVersion(whole)
	}
	f.stamps.read(tools.Caller(ctx), p.Abs, version, pg.first, unseen)
	return result, nil
}

func readImage(p workspace.Path, file io.Reader, size int64) (tools.Result, error) {
	if size > maxImageFile {
		return tools.Result{}, fmt.Errorf("%s is an image above the limit of %d MB; scale it down first", p.Shown, maxImageFile>>20)
	}
	data, err := io.ReadAll(io.LimitReader(file, maxImageFile))
	if err != nil {
		return tools.Result{}, err
	}
	image, caption, err := content.Image(data)
	if err != nil {
		return tools.Result{}, fmt.Errorf("%s is a binary file: %w", p.Shown, err)
	}
	return tools.Result{Text: p.Shown + ": " + caption, Blocks: []event.Block{{Kind: event.ImageBlock, Title: p.Shown, Image: image}}}, nil
}

// readHead returns the start of a file, and again as whole if that is all of it.
func readHead(file io.Reader, size int64) (head, whole []byte, err error) {
	// Asking for more than the size shows whether the file really ends there.
	head = make([]byte, min(size+bytes.MinRead, maxWhole+1))
	n, err := io.ReadFull(file, head)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return head[:n], head[:n], nil
	}
	return head, nil, err
}

func lineCount(body []byte) int {
	n := bytes.Count(body, []byte("\n"))
	if len(body) > 0 && body[len(body)-1] != '\n' {
		n++
	}
	return n
}
