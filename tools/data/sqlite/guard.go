package sqlite

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// connections lets SQLite's callbacks find their *DB by its handle.
var connections sync.Map

func (db *DB) guard() {
	connections.Store(db.handle, db)
	lib.Xsqlite3_set_authorizer(db.tls, db.handle, callback(authorize), db.handle)
	lib.Xsqlite3_progress_handler(db.tls, db.handle, checkEvery, callback(interrupted), db.handle)
	// Defensive mode stops plain SQL from corrupting the file.
	args := libc.NewVaList(int32(1), uintptr(0))
	defer libc.Xfree(db.tls, args)
	lib.Xsqlite3_db_config(db.tls, db.handle, lib.SQLITE_DBCONFIG_DEFENSIVE, args)
}

// callback gives a top-level function the form in which the translated C
// holds a function pointer: the word of its Go func value.
func callback[F any](function F) uintptr { return *(*uintptr)(unsafe.Pointer(&function)) }

func connection(handle uintptr) *DB {
	db, _ := connections.Load(handle)
	return db.(*DB)
}

func interrupted(_ *libc.TLS, handle uintptr) int32 {
	return libc.Bool32(connection(handle).ctx.Err() != nil)
}

// authorize keeps a connection to its own file. VACUUM INTO attaches its target;
// plain VACUUM attaches a temporary database, whose name is empty.
func authorize(_ *libc.TLS, handle uintptr, action int32, subject, _, _, _ uintptr) int32 {
	db := connection(handle)
	processWide := []string{"temp_store_directory", "data_store_directory", "lock_proxy_file", "hard_heap_limit", "soft_heap_limit"}
	switch {
	case action == lib.SQLITE_ATTACH && (subject == 0 || libc.GoString(subject) != ""):
		db.refusal = errors.New("ATTACH and VACUUM INTO are refused, because they reach another file; query each database by itself, or use shell")
	case action == lib.SQLITE_PRAGMA && slices.Contains(processWide, strings.ToLower(libc.GoString(subject))):
		db.refusal = fmt.Errorf("PRAGMA %s is refused, because it reaches beyond this database", libc.GoString(subject))
	default:
		return lib.SQLITE_OK
	}
	return lib.SQLITE_DENY
}
