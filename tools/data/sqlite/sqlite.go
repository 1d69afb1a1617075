// Package sqlite runs SQL on one database file and no other. It calls SQLite's
// own API, because the database/sql driver rewrites text in DATE columns and
// hides the results of all statements but the last.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"

	"modernc.org/libc"
	driver "modernc.org/sqlite"
	lib "modernc.org/sqlite/lib"
)

// Mode says what a connection may do.
type Mode string

// The modes, as parameters of a URI.
const (
	ReadOnly Mode = "mode=ro"
	// Frozen reads with no lock and no side files, so nobody may write meanwhile.
	Frozen Mode = "mode=ro&immutable=1"
	Create Mode = "mode=rwc"
)

// ErrReadOnly says that a statement would write through a connection that may not.
var ErrReadOnly = errors.New("the statement is not read-only")

const (
	pointerSize = 8
	busyWaitMS  = 2000
	maxValue    = 256 << 20
	// checkEvery is how many of SQLite's instructions run between looks at the context.
	checkEvery = 2000
)

// Locks of the usual kind vanish when any other tool closes the same file.
var useOwnLocks = sync.OnceFunc(func() { _, _ = driver.OFDLocking(true) }) // Linux only

// DB is a connection, for one goroutine.
type DB struct {
	tls      *libc.TLS
	handle   uintptr
	ctx      context.Context
	readOnly bool
	// refusal is why the authorizer last said no.
	refusal error
}

// Open opens the file at abs, which must have no links. Ending ctx interrupts it.
func Open(ctx context.Context, abs string, mode Mode) (*DB, error) {
	useOwnLocks()
	uri, err := libc.CString((&url.URL{Scheme: "file", Path: abs, RawQuery: string(mode)}).String())
	if err != nil {
		return nil, err
	}
	db := &DB{tls: libc.NewTLS(), ctx: ctx, readOnly: mode != Create}
	const flags = lib.SQLITE_OPEN_READWRITE | lib.SQLITE_OPEN_CREATE | lib.SQLITE_OPEN_URI | lib.SQLITE_OPEN_NOFOLLOW
	out := db.tls.Alloc(pointerSize)
	code := lib.Xsqlite3_open_v2(db.tls, uri, out, flags, 0)
	db.handle = libc.AtomicLoadPUintptr(out)
	db.tls.Free(pointerSize)
	libc.Xfree(db.tls, uri)
	if code != lib.SQLITE_OK {
		defer db.Close()
		return nil, db.failure(code)
	}
	lib.Xsqlite3_busy_timeout(db.tls, db.handle, busyWaitMS)
	lib.Xsqlite3_limit(db.tls, db.handle, lib.SQLITE_LIMIT_LENGTH, maxValue)
	db.guard()
	return db, nil
}

// Close rolls back any open transaction.
func (db *DB) Close() {
	connections.Delete(db.handle)
	lib.Xsqlite3_close_v2(db.tls, db.handle)
	db.tls.Close()
}

// InTransaction reports whether a transaction is open.
func (db *DB) InTransaction() bool { return lib.Xsqlite3_get_autocommit(db.tls, db.handle) == 0 }

// Results receives what each statement yields.
type Results interface {
	Start(columns []string)
	// Row gets values as text, nil for NULL, valid during the call. An error stops the script.
	Row(values [][]byte) error
	// End gets a remark on the statement's effect, if it had one.
	End(remark string)
}

// Run runs each statement of a script.
func (db *DB) Run(script string, results Results) error {
	text, err := libc.CString(script)
	if err != nil {
		return err
	}
	defer libc.Xfree(db.tls, text)
	out := db.tls.Alloc(2 * pointerSize)
	defer db.tls.Free(2 * pointerSize)
	for rest := text; ; rest = libc.AtomicLoadPUintptr(out + pointerSize) {
		if code := lib.Xsqlite3_prepare_v2(db.tls, db.handle, rest, -1, out, out+pointerSize); code != lib.SQLITE_OK {
			return db.failure(code)
		}
		statement := libc.AtomicLoadPUintptr(out)
		if statement == 0 {
			return nil
		}
		if err := db.step(statement, results); err != nil {
			return err
		}
	}
}

func (db *DB) step(statement uintptr, results Results) error {
	defer lib.Xsqlite3_finalize(db.tls, statement)
	if lib.Xsqlite3_bind_parameter_count(db.tls, statement) > 0 {
		return errors.New("nothing is bound to parameters such as ?; write the values into the query")
	}
	columns := make([]string, lib.Xsqlite3_column_count(db.tls, statement))
	for i := range columns {
		columns[i] = libc.GoString(lib.Xsqlite3_column_name(db.tls, statement, int32(i)))
	}
	results.Start(columns)
	values := make([][]byte, len(columns))
	before := lib.Xsqlite3_total_changes64(db.tls, db.handle)
	code := lib.Xsqlite3_step(db.tls, statement)
	for ; code == lib.SQLITE_ROW; code = lib.Xsqlite3_step(db.tls, statement) {
		for i := range values {
			values[i] = db.value(statement, int32(i))
		}
		if err := results.Row(values); err != nil {
			return err
		}
	}
	if code != lib.SQLITE_DONE {
		return db.failure(code)
	}
	var remark string
	if changed := lib.Xsqlite3_total_changes64(db.tls, db.handle) - before; changed > 0 || len(columns) == 0 {
		remark = fmt.Sprintf("OK, rows changed: %d", changed)
	}
	results.End(remark)
	return nil
}

func (db *DB) value(statement uintptr, i int32) []byte {
	const maxHex = 32
	at := func(start uintptr) []byte {
		return libc.GoBytes(start, int(lib.Xsqlite3_column_bytes(db.tls, statement, i)))
	}
	switch lib.Xsqlite3_column_type(db.tls, statement, i) {
	case lib.SQLITE_NULL:
		return nil
	case lib.SQLITE_BLOB:
		blob := at(lib.Xsqlite3_column_blob(db.tls, statement, i))
		if len(blob) > maxHex {
			return fmt.Appendf(nil, "[blob of %d bytes]", len(blob))
		}
		return fmt.Appendf(nil, "x'%x'", blob)
	}
	if text := at(lib.Xsqlite3_column_text(db.tls, statement, i)); text != nil {
		return text
	}
	return []byte{}
}

func (db *DB) failure(code int32) error {
	switch {
	case db.refusal != nil:
		return db.refusal
	case db.ctx.Err() != nil:
		return db.ctx.Err()
	case code == lib.SQLITE_READONLY && db.readOnly:
		return fmt.Errorf("%w (%s)", ErrReadOnly, libc.GoString(lib.Xsqlite3_errmsg(db.tls, db.handle)))
	}
	return errors.New(libc.GoString(lib.Xsqlite3_errmsg(db.tls, db.handle)))
}
