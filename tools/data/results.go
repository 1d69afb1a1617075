package data

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/workspace/text"
)

const (
	maxRows = 200
	// maxCounted rows are counted before a query is cut short.
	maxCounted = 100_000
	maxCell    = 2000
	maxTables  = 20
	// noteRoom is kept free for closing notes.
	noteRoom = 300
)

var errEnough = errors.New("enough rows")

// results lays out what statements yield as tab-separated text and as tables.
type results struct {
	room int
	// mayStop allows cutting a statement short, which a change must not be.
	mayStop bool

	text    strings.Builder
	blocks  []event.Block
	table   [][]string
	rows    int
	omitted int
}

// Start begins a statement's result.
func (r *results) Start(columns []string) {
	r.table, r.rows = nil, 0
	if len(columns) > 0 {
		header := make([]string, len(columns))
		for i, name := range columns {
			header[i] = cell([]byte(name), maxCell)
		}
		r.table = [][]string{header}
	}
}

// Row counts a row, and keeps it while all before it were kept and there is room.
func (r *results) Row(values [][]byte) error {
	if r.rows++; r.rows > maxCounted && r.mayStop {
		return errEnough
	}
	if r.rows != len(r.table) || r.rows > maxRows {
		return nil
	}
	row, size := make([]string, len(values)), 0
	for i, value := range values {
		row[i] = cell(value, max(20, min(maxCell, r.room/2/len(values))))
		size += len(row[i]) + 1
	}
	if r.rows == 1 || size < r.room-noteRoom {
		r.table, r.room = append(r.table, row), r.room-size
	}
	return nil
}

// End closes a statement's result.
func (r *results) End(remark string) {
	if r.table == nil && r.room < noteRoom {
		r.omitted++
		return
	}
	if r.table != nil {
		r.room -= len(strings.Join(r.table[0], "\t"))
		r.text.WriteString(tabulate(r.table))
		if len(r.blocks) < maxTables {
			r.blocks = append(r.blocks, event.Block{Kind: event.TableBlock, Rows: r.table})
		}
		count := "rows: " + strconv.Itoa(r.rows)
		if r.rows > maxCounted && r.mayStop {
			count = fmt.Sprintf("rows: over %d, so the script was stopped here", maxCounted)
		}
		if shown := len(r.table) - 1; shown < r.rows {
			count += fmt.Sprintf("; the first %d are shown. Aggregate, or page with LIMIT and OFFSET", shown)
		}
		remark = strings.TrimSpace("[" + count + "] " + remark)
	}
	r.text.WriteString(remark + "\n")
	r.room -= len(remark) + 1
}

func (r *results) finish(err error) (tools.Result, error) {
	if errors.Is(err, errEnough) {
		r.End("")
	} else if err != nil {
		return tools.Result{}, err
	}
	if r.omitted > 0 {
		fmt.Fprintf(&r.text, "[%d more statements ran.]", r.omitted)
	}
	return tools.Result{Text: strings.TrimSuffix(r.text.String(), "\n"), Blocks: r.blocks}, nil
}

// cell keeps a value on one line, and apart from NULL.
func cell(value []byte, width int) string {
	if value == nil {
		return "NULL"
	}
	shown := text.Excerpt(value, 0, width)
	if shown == "" || shown == "NULL" || shown[0] == '"' || shown != strings.TrimSpace(shown) || strings.ContainsFunc(shown, unicode.IsControl) {
		return strconv.Quote(shown)
	}
	return shown
}

func tabulate(rows [][]string) string {
	var out strings.Builder
	for _, row := range rows {
		out.WriteString(strings.Join(row, "\t") + "\n")
	}
	return out.String()
}
