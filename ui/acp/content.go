package acp

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"text/tabwriter"

	sdk "github.com/coder/acp-go-sdk"

	"pincer/agent/event"
	"pincer/ui/verbatim"
)

// contents gives blocks in the forms that an editor can draw.
func (t *translator) contents(blocks []event.Block) []sdk.ToolCallContent {
	var contents []sdk.ToolCallContent
	for _, block := range blocks {
		switch block.Kind {
		case event.DiffBlock:
			contents = append(contents, t.diffs(block)...)
		case event.ImageBlock:
			contents = append(contents, sdk.ToolContent(sdk.ImageBlock(base64.StdEncoding.EncodeToString(block.Image.Data), block.Image.Type)))
		case event.MarkdownBlock:
			contents = append(contents, markdown(block.Text))
		case event.TerminalBlock:
			contents = append(contents, fenced("console", "$ "+block.Title+"\n"+block.Text))
		default:
			contents = append(contents, fenced(block.Language, plainText(block)))
		}
	}
	return contents
}

// diffs gives one diff for each hunk, as an event holds only what changed and its context.
func (t *translator) diffs(block event.Block) []sdk.ToolCallContent {
	path := block.Title
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.dir, path)
	}
	var contents []sdk.ToolCallContent
	for _, hunk := range block.Hunks {
		var before, after strings.Builder
		for _, line := range hunk.Lines {
			if line[0] != '+' {
				before.WriteString(line[1:] + "\n")
			}
			if line[0] != '-' {
				after.WriteString(line[1:] + "\n")
			}
		}
		if before.Len() == 0 {
			contents = append(contents, sdk.ToolDiffContent(path, after.String()))
		} else {
			contents = append(contents, sdk.ToolDiffContent(path, after.String(), before.String()))
		}
	}
	if block.Text != "" {
		contents = append(contents, fenced("", block.Title+": "+block.Text))
	}
	return contents
}

func plainText(block event.Block) string {
	var text strings.Builder
	text.WriteString(block.Text)
	if block.Text != "" && len(block.Rows)+len(block.Bars)+len(block.Tasks) > 0 {
		text.WriteString("\n")
	}
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range block.Rows {
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	for _, bar := range block.Bars {
		fmt.Fprintf(columns, "%s\t%g\n", bar.Label, bar.Value)
	}
	for _, task := range block.Tasks {
		fmt.Fprintf(columns, "%s\t%s\n", task.Status, task.Text)
	}
	_ = columns.Flush()
	return text.String()
}

func markdown(text string) sdk.ToolCallContent { return sdk.ToolContent(sdk.TextBlock(text)) }

func fenced(language, text string) sdk.ToolCallContent { return markdown(fence(language, text)) }

func fence(language, text string) string {
	return verbatim.Fence(language, event.Visible(strings.TrimSuffix(text, "\n")))
}
