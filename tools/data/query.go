// Package data has the tools that query databases and summarise data files.
package data

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/workspace"
)

const (
	maxQuery = 1 << 20
	// readTime bounds a query that runs unasked. An approved change runs until interrupted.
	readTime = time.Minute
)

type queryArgs struct {
	Database string `json:"database" jsonschema:"path of an SQLite file, or the name of a connection"`
	Query    string `json:"query"`
}

// Query returns the sql_query tool. databases maps names to PostgreSQL connection strings.
func Query(ws *workspace.Workspace, databases map[string]string) tools.Tool {
	description := "Run SQL on an SQLite file. Find tables with: select sql from sqlite_schema."
	var named string
	if len(databases) > 0 {
		named = " PostgreSQL connections: " + strings.Join(slices.Sorted(maps.Keys(databases)), ", ") + "."
		description = "Run SQL on an SQLite file or PostgreSQL connection. Find tables in sqlite_schema or information_schema.columns." + named
	}
	description += " Queries run at once; changes need approval. Shows 200 rows, so aggregate in SQL. Not for CSV files."
	return tools.New("sql_query", description, func(_ context.Context, args queryArgs) (tools.Call, error) {
		address, isPostgres := databases[args.Database]
		script := script{text: args.Query, statements: split(args.Query, isPostgres)}
		switch {
		case len(script.statements) == 0:
			return tools.Call{}, errors.New("the query is empty")
		case len(args.Query) > maxQuery || strings.ContainsRune(args.Query, 0):
			return tools.Call{}, fmt.Errorf("the query must have at most %d bytes and no NUL character", maxQuery)
		case isPostgres:
			return postgres{name: args.Database, address: address, script: script}.call()
		case strings.Contains(args.Database, "://") || strings.Contains(args.Database, "password="):
			return tools.Call{}, errors.New("database must be a file's path or a connection that the user named under [databases] in the settings, not an address." + named)
		}
		p, err := ws.Resolve(args.Database)
		return sqliteFile{ws: ws, path: p, script: script, hint: named}.call(), err
	})
}

type script struct {
	text       string
	statements []statement
}

func (s script) any(test func(statement) bool) bool { return slices.ContainsFunc(s.statements, test) }

// describe starts the call of this script on a database.
func (s script) describe(database string) tools.Call {
	return tools.Call{
		Target:  database + ": " + strings.Join(strings.Fields(s.text), " "),
		Preview: []event.Block{{Kind: event.TextBlock, Title: database, Text: s.text, Language: "sql"}},
	}
}

var errUncommitted = errors.New("the script left a transaction open, so that was rolled back; each call has its own connection, so end it with COMMIT")

// read runs a read-only script within its time.
func read(ctx context.Context, grant tools.Grant, run func(context.Context, *results) error) (tools.Result, error) {
	limited, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	out := &results{room: grant.Limit, mayStop: true}
	err := run(limited, out)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("the query was stopped after %v; narrow it", readTime)
	}
	return out.finish(err)
}
