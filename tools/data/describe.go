package data

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/tools/data/profile"
	"pincer/workspace"
)

const maxExtreme = 60

type describeArgs struct {
	Path string `json:"path"`
}

// Describe returns the describe_data tool.
func Describe(ws *workspace.Workspace) tools.Tool {
	const description = "Summarise a CSV, TSV or JSON Lines file's columns. Gives each one's type, min, max, distinct and missing counts, at any size. Use it before reading a data file. It shows no rows and computes no sums."
	return tools.New("describe_data", description, func(_ context.Context, args describeArgs) (tools.Call, error) {
		p, err := ws.Resolve(args.Path)
		run := func(ctx context.Context, _ tools.Grant) (tools.Result, error) {
			file, err := ws.Open(p)
			if err != nil {
				return tools.Result{}, err
			}
			defer file.Close()
			summary, err := profile.Read(workspace.Interruptible(ctx, file))
			if err != nil {
				return tools.Result{}, fmt.Errorf("%s: %w", p.Shown, err)
			}
			return present(summary), nil
		}
		return tools.Call{Target: p.Shown, Effects: []event.Effect{p.Effect(event.Read)}, Run: run}, err
	})
}

func present(summary profile.Summary) tools.Result {
	show := func(value string) string {
		if value == "" {
			return "-"
		}
		return cell([]byte(value), maxExtreme)
	}
	table := [][]string{{"column", "type", "min", "max", "distinct", "missing"}}
	for _, c := range summary.Columns {
		distinct := strconv.Itoa(c.Distinct)
		if c.Estimated {
			distinct = "about " + distinct
		}
		table = append(table, []string{show(c.Name), c.Type, show(c.Min), show(c.Max), distinct, strconv.Itoa(c.Missing)})
	}
	title := fmt.Sprintf("rows: %d, columns: %d", summary.Rows, len(summary.Columns))
	result := tools.Result{
		Text:   title + "\n" + tabulate(table) + strings.Join(summary.Notes, "\n"),
		Blocks: []event.Block{{Kind: event.TableBlock, Title: title, Rows: table}},
	}
	if len(summary.Notes) > 0 {
		result.Blocks = append(result.Blocks, event.Block{Kind: event.TextBlock, Text: strings.Join(summary.Notes, "\n")})
	}
	return result
}
