package agent_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pincer/agent/event"
	"pincer/internal/cli"
	"pincer/internal/config"
	"pincer/internal/scripted"
	"pincer/internal/testkit"
)

// driver is a front end on a real session, with real tools and a scripted model.
type driver struct {
	event.Client
	t      testing.TB
	host   event.Host
	dir    string
	model  *scripted.Server
	cursor int64
}

func drive(t testing.TB, mode event.Mode, replies ...scripted.Reply) *driver {
	t.Helper()
	return driveWith(t, config.Settings{Mode: mode}, replies...)
}

// driveWith takes the mode, hooks, window and budget from its settings.
func driveWith(t testing.TB, s config.Settings, replies ...scripted.Reply) *driver {
	t.Helper()
	server, err := scripted.Start(scripted.Sequence(replies...))
	must(t, err)
	t.Cleanup(func() { server.Close() })
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	home := t.TempDir()
	d := &driver{t: t, dir: dir, model: server, host: cli.NewHost(config.Settings{
		Dir: dir, Home: home, ConfigDir: filepath.Join(home, "config"), StateDir: filepath.Join(home, "state"),
		BaseURL: server.URL, Model: scripted.Model, MaxSteps: 5000, NoSandbox: true,
		Mode: s.Mode, Hooks: s.Hooks, ContextWindow: s.ContextWindow, MaxCost: s.MaxCost, Prices: s.Prices,
	})}
	return d.open(event.Open{})
}

func (d *driver) open(request event.Open) *driver {
	d.t.Helper()
	client, err := d.host.Open(context.Background(), request)
	must(d.t, err)
	d.t.Cleanup(func() { client.Close() })
	return &driver{Client: client, t: d.t, host: d.host, dir: d.dir, model: d.model}
}

// resumed closes the session and opens it again.
func (d *driver) resumed() *driver {
	d.t.Helper()
	must(d.t, d.Close())
	again := d.open(event.Open{ID: d.ID()})
	again.cursor = d.cursor
	return again
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (d *driver) send(c event.Command) {
	d.t.Helper()
	must(d.t, d.Send(d.t.Context(), c))
}

func (d *driver) prompt(text string) { d.send(event.Command{Type: event.Prompt, Text: text}) }

// turn runs a whole turn that asks nothing.
func (d *driver) turn(text string) {
	d.t.Helper()
	d.prompt(text)
	d.ends(event.Done)
}

func (d *driver) ends(reason event.Reason) {
	d.t.Helper()
	if end := d.next(event.TurnEnded); end.Reason != reason {
		d.t.Fatalf("the turn ended with %s (%s), want %s", end.Reason, end.Text, reason)
	}
}

// next waits for the next settled event of a type.
func (d *driver) next(kind event.Type) event.Event {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), testkit.Patience)
	defer cancel()
	for batch, err := range d.Events(ctx, d.cursor) {
		must(d.t, err)
		for _, e := range batch {
			if d.cursor = max(d.cursor, e.Seq); e.Type == kind {
				return e
			}
		}
	}
	d.t.Fatalf("no %s event came", kind)
	return event.Event{}
}

// all returns the events of a type so far.
func (d *driver) all(kind event.Type) (found []event.Event) {
	past, err := event.Past(d.t.Context(), d)
	must(d.t, err)
	for _, e := range past {
		if e.Type == kind {
			found = append(found, e)
		}
	}
	return found
}

func (d *driver) query(q event.Query) event.Report {
	d.t.Helper()
	report, err := d.Query(d.t.Context(), q)
	must(d.t, err)
	return report
}

func (d *driver) last() scripted.Request {
	requests := d.model.Requests()
	return requests[len(requests)-1]
}

// sent checks the newest request for texts; one that starts with "!" must be absent.
func (d *driver) sent(texts ...string) {
	d.t.Helper()
	for _, text := range texts {
		part, absent := strings.CutPrefix(text, "!")
		if body := string(d.last().Body); strings.Contains(body, part) == absent {
			d.t.Errorf("the request fails %q:\n%s", text, body[max(strings.Index(body, `"role":"user"`), 0):])
		}
	}
}

func (d *driver) file(name, content string) {
	d.t.Helper()
	must(d.t, os.MkdirAll(filepath.Dir(filepath.Join(d.dir, name)), 0o755))
	must(d.t, os.WriteFile(filepath.Join(d.dir, name), []byte(content), 0o644))
}

// holds checks a file's content; "" stands for no file too.
func (d *driver) holds(name, want string) {
	d.t.Helper()
	if got, _ := os.ReadFile(filepath.Join(d.dir, name)); string(got) != want {
		d.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

// held is a reply that waits until release is called. reached closes once it is asked for.
func held(reply scripted.Reply) (_ scripted.Reply, reached <-chan struct{}, release func()) {
	asked, free := make(chan struct{}), make(chan struct{})
	reply.Before = func(request scripted.Request) {
		close(asked)
		select {
		case <-free:
		case <-request.Gone:
		}
	}
	return reply, asked, func() { close(free) }
}

var say = scripted.Say

func read(path string) scripted.Reply { return scripted.Call("read_file", scripted.Args{"path": path}) }

func write(path, content string) scripted.Reply {
	return scripted.Call("write_file", scripted.Args{"path": path, "content": content})
}

func shell(command string) scripted.Reply {
	return scripted.Call("shell", scripted.Args{"command": command})
}
