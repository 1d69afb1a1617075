package data

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"pincer/agent/event"
	"pincer/internal/testkit"
	"pincer/tools/tooltest"
)

const password = "quince-sauce"

// startPostgres runs a server that listens only on a socket in its own folder.
func startPostgres(t *testing.T) (socketDir string) {
	bin := ""
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 { // Debian keeps it off the PATH
		bin = filepath.Dir(found[0])
	} else {
		bin = filepath.Dir(testkit.Need(t, "initdb"))
	}
	dir := testkit.Must(os.MkdirTemp("/tmp", "pg")) // short enough for a socket, and reachable by another user
	t.Cleanup(func() { os.RemoveAll(dir) })
	testkit.Check(os.WriteFile(dir+"/password", []byte(password), 0o644))
	var as syscall.SysProcAttr
	if os.Getuid() == 0 { // PostgreSQL refuses to run as root
		nobody := testkit.Must(user.Lookup("nobody"))
		uid, gid := testkit.Must(strconv.Atoi(nobody.Uid)), testkit.Must(strconv.Atoi(nobody.Gid))
		as.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		testkit.Check(errors.Join(os.Chown(dir, uid, gid), os.Chown(dir+"/password", uid, gid)))
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, name), args...)
		cmd.Dir, cmd.SysProcAttr, cmd.Env = dir, &as, []string{"LC_ALL=C"}
		return cmd
	}
	if out, err := command("initdb", "-D", "data", "-U", "ann", "-E", "UTF8", "-A", "scram-sha-256", "--pwfile", "password", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	server := command("postgres", "-D", "data", "-k", dir, "-p", "5432", "-F", "-c", "listen_addresses=")
	log := bufio.NewReader(testkit.Must(server.StderrPipe()))
	testkit.Check(server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	})
	for said := ""; !strings.Contains(said, "ready to accept connections"); {
		line, err := log.ReadString('\n')
		if said += line; err != nil {
			t.Fatalf("postgres ended:\n%s", said)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return dir
}

func TestPostgres(t *testing.T) {
	dir := startPostgres(t)
	server := "port=5432 user=ann dbname=postgres host=" + dir
	tool := Query(nil, map[string]string{
		"shop": server + " password=" + password, "wrong": server + " password=quince-jam",
		"gone": server + "/none password=" + password, "garbled": server + " password='" + password,
		"misplaced": server + " password=" + password + " dbname=" + password,
	})
	db := database{t, tool, dir, "shop"}
	db.gives(`create table sale(total int, note text); insert into sale values (4000, 'é'), (321, null);
		create function wipe() returns int language sql as $$ delete from sale; select 1 $$`, "CREATE TABLE\nINSERT 0 2\nCREATE FUNCTION")

	for query, want := range map[string]string{
		"table sale": "total\tnote\n4000\té\n321\tNULL\n[rows: 2]",
		`select $x$;delete$x$ a; select e'\';' /* /* drop */ ; */ b, '' c`: "a\n;delete\n[rows: 1]\nb\tc\n';\t\"\"\n[rows: 1]",
		"select 1 a where false": "a\n[rows: 0]",
		"select pg_size_pretty(1::bigint) from pg_catalog.pg_class limit 1": "1 bytes",
		"show transaction_read_only":                                        "on",
		"select totl from sale":                                             "Perhaps you meant",
		"select generate_series(1, 1000000000)":                             "rows: over 100000",
	} {
		if db.gives(query, want); len(db.prepare(query).Effects) > 0 {
			t.Errorf("%s asks", query)
		}
	}
	mutation := event.Effect{Kind: event.Opaque, Mutates: true}
	for _, query := range []string{
		"select 1; commit; delete from sale", "with x as (delete from sale returning 1) table x", "explain analyze delete from sale",
		"select * into copy from sale", "select pg_terminate_backend(0)", `select "lo_export"(0, '')`, "select ('x'::text).pg_read_file",
	} {
		if effects := db.prepare(query).Effects; len(effects) != 1 || effects[0] != mutation {
			t.Errorf("%s has effects %v", query, effects)
		}
	}

	t.Run("the server refuses a write that looks like a read", func(t *testing.T) {
		grant, denied := tooltest.Grant(), errors.New("denied")
		grant.Permit = func(context.Context, event.Effect) error { return denied }
		if _, err := db.prepare("select wipe()").Run(t.Context(), grant); !errors.Is(err, denied) {
			t.Errorf("got %v", err)
		}
		for _, text := range []string{"commit; delete from sale", "set transaction read write"} {
			unsplit := postgres{"shop", server + " password=" + password, script{statements: []statement{{text: text}}}}
			if unsplit.query(t.Context(), new(results)) == nil {
				t.Errorf("%s ran", text)
			}
		}
	})
	db.gives("delete from sale; select 1/0", "division by zero")
	db.gives("begin; delete from sale", "rolled back")
	db.gives("copy sale from stdin", "no STDIN")
	db.gives("select sum(total) from sale", "4321")
	db.gives("select wipe()", "SELECT 1")
	db.gives("select count(*) from sale", "count\n0")

	for name, want := range map[string]string{
		"wrong": "authentication failed", "gone": "no such file", "garbled": "connection string", "misplaced": "does not exist",
		"postgres://ann:" + password + "@/shop": "not an address",
	} {
		if got := (database{t, tool, dir, name}).gives("select 1", want); strings.Contains(got, "quince") {
			t.Errorf("%s shows the password: %s", name, got)
		}
	}
}
