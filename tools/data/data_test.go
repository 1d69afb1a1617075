package data

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pincer/agent/event"
	"pincer/internal/testkit"
	"pincer/tools"
	"pincer/tools/data/sqlite"
	"pincer/tools/tooltest"
	"pincer/workspace"
)

// database is sql_query aimed at one database.
type database struct {
	*testing.T
	tool      tools.Tool
	dir, name string
}

func newShop(t *testing.T) database {
	ws := testkit.Must(workspace.Open(t.TempDir()))
	db := database{t, Query(ws, nil), ws.Dir(), "shop ?#%.db"}
	db.gives("create table sale(total, at DATETIME); insert into sale values (4000, '2024-01-02 03:04:05'), (321, null)", "rows changed: 2")
	return db
}

func (db database) prepare(query string) tools.Call {
	return testkit.Must(tooltest.Prepare(db, db.tool, tooltest.Args{"database": db.name, "query": query}))
}

// gives runs a query, whose text or error must hold want.
func (db database) gives(query, want string) string {
	db.Helper()
	result, err := tooltest.Run(db, db.tool, tooltest.Args{"database": db.name, "query": query})
	if err != nil {
		result.Text = "error: " + err.Error()
	}
	if !strings.Contains(result.Text, want) {
		db.Errorf("%s\ngave %.500q, want %q", query, result.Text, want)
	}
	return result.Text
}

func (db database) holdsOnlyItself() {
	db.Helper()
	if entries := testkit.Must(os.ReadDir(db.dir)); len(entries) != 1 {
		db.Errorf("the folder holds %v", entries)
	}
}

func TestSQLiteShowsValuesAsStored(t *testing.T) {
	db := newShop(t)
	db.gives("select * from sale", "total\tat\n4000\t2024-01-02 03:04:05\n321\tNULL\n[rows: 2]")
	db.gives("select '', 'NULL', 'a'||char(10), x'00ff', x'', zeroblob(99), 1.5", `""	"NULL"	"a\n"	x'00ff'	x''	[blob of 99 bytes]	1.5`)
	db.gives("select 1 a; ; -- c\n select 2 b where 0", "a\n1\n[rows: 1]\nb\n[rows: 0]")
	db.gives("select nope from sale", "no such column")
	db.gives("select ?", "parameters")
	db.gives("create virtual table f using fts5(x); insert into f values ('red plum')", "OK")
	db.gives("select x from f where f match 'plum'", "red plum")
	const endless = "with recursive n(i) as (select 1 union all select i+1 from n) "
	if got := db.gives(endless+"select i, printf('%.5000c', 'x') from n limit 300", "rows: 300; the first"); len(got) > tooltest.Grant().Limit {
		t.Errorf("%d bytes", len(got))
	}
	db.gives(endless+"select i from n", "rows: over 100000")
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := db.prepare(endless+"select count(*) from n").Run(ctx, tooltest.Grant()); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelling gave %v", err)
	}
}

func TestSQLiteChangesAreWritesAndTheDatabaseEnforcesIt(t *testing.T) {
	db := newShop(t)
	for _, query := range []string{"select 'delete; --', replace(1, 2, 3) as [update] /* drop */", "pragma table_info(sale)", "explain delete from sale", "VALUES (1)"} {
		if effects := db.prepare(query).Effects; len(effects) != 1 || effects[0].Kind != event.Read {
			t.Errorf("%s has effects %v", query, effects)
		}
	}
	for _, query := range []string{"with x as (select 1) delete from sale", "select 1; drop table sale", "/**/Replace into sale values (1, 2)", "pragma user_version(3)", "vacuum"} {
		if effects := db.prepare(query).Effects; len(effects) != 2 || effects[1].Kind != event.Write {
			t.Errorf("%s has effects %v", query, effects)
		}
		for _, mode := range []sqlite.Mode{sqlite.ReadOnly, sqlite.Frozen} {
			conn := testkit.Must(sqlite.Open(t.Context(), filepath.Join(db.dir, db.name), mode))
			if err := conn.Run(query, new(results)); !errors.Is(err, sqlite.ErrReadOnly) {
				t.Errorf("%s with %s gave %v", query, mode, err)
			}
			conn.Close()
		}
	}
	db.gives("delete from sale; select nope", "Nothing was changed")
	db.gives("begin; delete from sale", "rolled back")
	db.gives("vacuum", "OK")
	db.gives("select sum(total) from sale", "4321")
}

func TestSQLiteReachesNoOtherFile(t *testing.T) {
	db := newShop(t)
	other := filepath.Join(db.dir, "other")
	for _, query := range []string{"attach '" + other + "' as o", "attach '' || '" + other + "' as o", "vacuum into '" + other + "'", "pragma Temp_Store_Directory = '" + db.dir + "'"} {
		db.gives(query, "refused")
	}
	db.gives("select load_extension('x')", "error")
	db.gives("pragma journal_mode = wal", "wal")
	db.gives("select count(*) from sale", "2")
	missing := database{t, db.tool, db.dir, "other"}
	missing.gives("delete from sale", "does not exist")
	missing.gives("create table (", "syntax")
	db.holdsOnlyItself()

	testkit.Check(os.WriteFile(other, []byte("a,b\n"), 0o600))
	missing.gives("create table t(x)", "not an SQLite database")
}

func TestSQLiteSeesALiveLog(t *testing.T) {
	db := newShop(t)
	app := testkit.Must(sqlite.Open(t.Context(), filepath.Join(db.dir, db.name), sqlite.Create))
	defer app.Close()
	testkit.Check(app.Run("pragma journal_mode = wal; insert into sale values (1, 1)", new(results)))
	db.gives("select sum(total) from sale", "4322")
	if !db.prepare("delete from sale").Effects[1].Irreversible {
		t.Error("a change that goes to the log claims that it can be undone")
	}
}

func TestDescribeSendsNoRows(t *testing.T) {
	ws := testkit.Must(workspace.Open(t.TempDir()))
	testkit.Check(os.WriteFile(ws.Dir()+"/s.csv", []byte("region,amount\n"+strings.Repeat("north,10\n", 3000)+"south,\neast,987\nwest,-55\n"), 0o600))
	const want = "rows: 3003, columns: 2\ncolumn\ttype\tmin\tmax\tdistinct\tmissing\nregion\ttext\teast\twest\t4\t0\namount\tinteger\t-55\t987\t3\t1\n"
	if got := testkit.Must(tooltest.Run(t, Describe(ws), tooltest.Args{"path": "s.csv"})).Text; got != want {
		t.Errorf("got %q", got)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add(`select e'\';', $a$;$a$ /* /* ; */ */ -- x`+"\r; [a;] `b`", true)
	f.Fuzz(func(t *testing.T, script string, postgres bool) {
		for _, s := range split(script, postgres) {
			if again := split(s.text, postgres); len(again) != 1 || again[0].writes() != s.writes() || again[0].reachesOut() != s.reachesOut() {
				t.Fatalf("%q splits again into %q", s.text, again)
			}
		}
	})
}
