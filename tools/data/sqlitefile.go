package data

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"pincer/agent/event"
	"pincer/tools"
	"pincer/tools/content"
	"pincer/tools/data/sqlite"
	"pincer/workspace"
)

// sqliteFile is a script bound for an SQLite file.
type sqliteFile struct {
	ws   *workspace.Workspace
	path workspace.Path
	script
	// hint names the other databases.
	hint string
}

func (f sqliteFile) call() tools.Call {
	call := f.describe(f.path.Shown)
	call.Effects = []event.Effect{f.path.Effect(event.Read)}
	call.Run = func(ctx context.Context, grant tools.Grant) (tools.Result, error) { return read(ctx, grant, f.query) }
	if f.any(statement.writes) {
		write := f.path.Effect(event.Write)
		write.Irreversible = f.hasLog() // the change goes to the log, which a copy of the file misses
		call.Effects = append(call.Effects, write)
		call.Run = func(ctx context.Context, grant tools.Grant) (tools.Result, error) {
			out := &results{room: grant.Limit}
			return out.finish(f.change(ctx, out))
		}
	}
	return call
}

// hasLog reports whether a write-ahead log exists, as while a program has the database open.
func (f sqliteFile) hasLog() bool {
	_, err := os.Lstat(f.path.Abs + "-wal")
	return err == nil
}

// inspect checks that the file is a database, and says whether it is in WAL mode.
func (f sqliteFile) inspect() (info fs.FileInfo, wal bool, err error) {
	const versionAt, walVersion = 18, 2
	file, err := f.ws.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, fmt.Errorf("%w; give the path of an SQLite file.%s", err, f.hint)
	} else if err != nil {
		return nil, false, err
	}
	defer file.Close()
	header := make([]byte, versionAt+1)
	if n, _ := io.ReadFull(file, header); n > 0 && !content.IsSQLite(header) {
		return nil, false, fmt.Errorf("%s is not an SQLite database; for CSV or JSON Lines use describe_data", f.path.Shown)
	}
	info, err = file.Stat()
	return info, header[versionAt] == walVersion, err
}

func (f sqliteFile) query(ctx context.Context, out *results) error {
	before, wal, err := f.inspect()
	if err != nil {
		return err
	}
	// A reader of an idle WAL database would leave two files in the user's folder.
	mode := sqlite.ReadOnly
	if wal && !f.hasLog() {
		mode = sqlite.Frozen
	}
	db, err := sqlite.Open(ctx, f.path.Abs, mode)
	if err != nil {
		return fmt.Errorf("%s: %w", f.path.Shown, err)
	}
	defer db.Close()
	err = db.Run(f.text, out)
	if after, _ := os.Lstat(f.path.Abs); mode == sqlite.Frozen && (after == nil || !after.ModTime().Equal(before.ModTime())) {
		return fmt.Errorf("%s was written to during the query; run it again", f.path.Shown)
	}
	return err
}

func (f sqliteFile) change(ctx context.Context, out *results) error {
	_, _, err := f.inspect()
	isNew := errors.Is(err, fs.ErrNotExist) && f.any(func(s statement) bool { return s.is("create") })
	if err != nil && !isNew {
		return err
	}
	db, err := sqlite.Open(ctx, f.path.Abs, sqlite.Create)
	if err != nil {
		return fmt.Errorf("%s: %w", f.path.Shown, err)
	}
	err = f.transact(db, out)
	db.Close()
	if info, _ := os.Lstat(f.path.Abs); isNew && err != nil && info != nil && info.Size() == 0 {
		_ = os.Remove(f.path.Abs) // an empty file is no harm if it stays
	}
	return err
}

// transact applies all of a script or none, unless it has statements that
// cannot run in a transaction or that manage their own.
func (f sqliteFile) transact(db *sqlite.DB, out *results) error {
	if f.any(func(s statement) bool { return s.is("begin", "commit", "rollback", "vacuum", "pragma") }) {
		err := db.Run(f.text, out)
		if err == nil && db.InTransaction() {
			return errUncommitted
		}
		if err != nil && len(f.statements) > 1 {
			err = fmt.Errorf("%w. Earlier statements took effect, except those in a transaction still open", err)
		}
		return err
	}
	err := db.Run("BEGIN", new(results))
	if err == nil {
		err = db.Run(f.text, out)
	}
	if err == nil && db.InTransaction() {
		err = db.Run("COMMIT", new(results))
	}
	if err != nil {
		return fmt.Errorf("%w. Nothing was changed", err)
	}
	return nil
}
