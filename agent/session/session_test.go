package session

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"pincer/agent/event"
)

func notices(t testing.TB, store Store, texts ...string) *Log {
	t.Helper()
	log := store.Create("/project")
	log.Append(event.Event{Type: event.TurnStarted})
	for _, text := range texts {
		log.Append(event.Event{Type: event.Notice, Text: text})
	}
	t.Cleanup(func() { log.Close() })
	return log
}

func textsOf(log *Log) (all string) {
	for _, e := range log.Events() {
		all += e.Text
	}
	return all
}

func TestAnIdleSessionLeavesNothing(t *testing.T) {
	store := Store{t.TempDir()}
	if err := store.Create("/project").Close(); err != nil {
		t.Fatal(err)
	}
	if entries, _ := os.ReadDir(store.Root); len(entries) > 0 {
		t.Errorf("it left %v", entries)
	}
}

func TestAnEmptyTranscriptIsNoSession(t *testing.T) {
	store := Store{t.TempDir()}
	log := notices(t, store, "a")
	if err := os.WriteFile(strings.TrimSuffix(log.Path(), extension)+"x"+extension, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if list, err := store.List("/project"); err != nil || len(list) != 1 {
		t.Errorf("listed %v, %v", list, err)
	}
}

func TestDamageCostsOnlyItsRecord(t *testing.T) {
	for name, c := range map[string]struct{ old, damage, want string }{
		"garbage":        {`"text":"b"`, "\x00\xff", "acz"},
		"lost line end":  {"\"b\"}\n", `"b`, "acz"},
		"torn end":       {"\"c\"}\n", `"c`, "abz"},
		"header":         {`"session":{`, `"session":[`, "abcz"},
		"number too big": {`"seq":4,`, `"seq":94,`, "abcz"},
		"number too low": {`"seq":4,`, `"seq":1,`, "abcz"},
		"missing part":   {`"seq":4,"type":"notice"`, `"seq":4,"type":"model_finished"`, "acz"},
		"CRLF":           {"\"b\"}\n", "\"b\"}\r\n", "abcz"},
	} {
		t.Run(name, func(t *testing.T) {
			store := Store{t.TempDir()}
			log := notices(t, store, "a", "b", "c")
			log.Close()
			data, _ := os.ReadFile(log.Path())
			data = bytes.Replace(data, []byte(c.old), []byte(c.damage), 1)
			if err := os.WriteFile(log.Path(), data, 0o600); err != nil {
				t.Fatal(err)
			}
			reopened, err := store.Open(log.Info().ID)
			if err != nil {
				t.Fatal(err)
			}
			reopened.Append(event.Event{Type: event.Notice, Text: "z"})
			reopened.Close()

			read, err := store.Read(log.Info().ID)
			if err != nil || textsOf(read) != c.want {
				t.Errorf("got %q (%v), want %q", textsOf(read), err, c.want)
			}
			if last := read.Events()[len(read.Events())-1].Seq; last > 6 {
				t.Errorf("the last number is %d", last)
			}
			if after, _ := os.ReadFile(log.Path()); !bytes.HasPrefix(after, data) {
				t.Error("the original bytes changed")
			}
		})
	}
}

func TestOneWriterAtATime(t *testing.T) {
	store := Store{t.TempDir()}
	log := notices(t, store)
	if _, err := store.Open(log.Info().ID); !errors.Is(err, event.ErrInUse) {
		t.Errorf("got %v", err)
	}
	if _, err := store.Open("../" + log.Info().ID); !errors.Is(err, event.ErrNoSession) {
		t.Errorf("got %v", err)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	store := Store{t.TempDir()}
	log := notices(t, store)
	if err := os.WriteFile(log.Path(), []byte(`{"seq":1,"type":"session_started","session":{"format":99}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := store.Read(log.Info().ID); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func TestWhatADiskRefusedIsSavedLater(t *testing.T) {
	store := Store{t.TempDir() + "/sessions"}
	if err := os.WriteFile(store.Root, nil, 0o600); err != nil { // a file in the folder's way
		t.Fatal(err)
	}
	log := notices(t, store, "a")
	if log.Flush() == nil {
		t.Fatal("no error")
	}
	os.Remove(store.Root)
	log.Append(event.Event{Type: event.Notice, Text: "b"})
	if read, err := store.Read(log.Info().ID); err != nil || textsOf(read) != "ab" {
		t.Errorf("got %v", err)
	}
}

func TestAForkKeepsItsOwnOutputs(t *testing.T) {
	store := Store{t.TempDir()}
	log := notices(t, store)
	log.Append(event.Event{Type: event.ToolFinished, Call: "c1", Clipped: true})
	if err := log.SaveOutput("c1", "original"); err != nil {
		t.Fatal(err)
	}
	fork, err := store.Fork(log, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer fork.Close()
	inherited, _ := fork.Output("c1")
	err = fork.SaveOutput("c1", "changed")
	if kept, _ := log.Output("c1"); err != nil || inherited != "original" || kept != "original" {
		t.Errorf("inherited %q and kept %q (%v)", inherited, kept, err)
	}
}

func TestRecoveryDropsJobsAndTellsAForkFromAKill(t *testing.T) {
	store := Store{t.TempDir()}
	log := notices(t, store)
	for _, e := range []event.Event{
		{Type: event.PanelChanged, Target: "jobs", Blocks: []event.Block{{}}}, {Type: event.TurnEnded},
		{Type: event.TurnStarted}, {Type: event.ModelStarted, Parent: "c1"}, {Type: event.ToolStarted, Call: "c1"},
	} {
		log.Append(e)
	}
	fork, err := store.Fork(log, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer fork.Close()
	for _, l := range []*Log{log, fork} {
		if err := l.Recover(nil); err != nil {
			t.Fatal(err)
		}
		var said string
		var jobs int
		for _, e := range l.Events() {
			if said += e.Text; e.Type == event.PanelChanged {
				jobs = len(e.Blocks)
			}
		}
		if jobs > 0 || strings.Contains(said, "Pincer stopped") != (l == log) || strings.Contains(said, "fork of session "+log.Info().ID) != (l == fork) {
			t.Errorf("%d jobs are listed, and it says %q", jobs, said)
		}
	}
}

// However a reader's batches fall, it sees each settled event once, and deltas that add up to a start of the reply.
func TestReadersLoseNothing(t *testing.T) {
	log := Store{t.TempDir()}.Create("/project")
	const replies, whole = 200, "0123456789"
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			var seq int64
			var streamed string
			for batch, err := range log.Follow(context.Background(), 0) {
				if err != nil {
					t.Error(err)
				}
				for _, e := range batch {
					if e.Seq == 0 {
						streamed += e.Text
					} else if seq++; e.Seq == seq {
						streamed = ""
					}
					if e.Seq != 0 && e.Seq != seq || !strings.HasPrefix(whole, streamed) {
						t.Errorf("event %d came as %d, after %q", seq, e.Seq, streamed)
						return
					}
				}
			}
			if seq != replies+1 {
				t.Errorf("saw %d events", seq)
			}
		})
	}
	for range replies {
		for _, digit := range whole {
			log.Stream(event.Event{Type: event.TextDelta, Text: string(digit)})
		}
		log.Append(event.Event{Type: event.ModelFinished, Reply: &event.Reply{Text: whole}})
	}
	log.Close()
	readers.Wait()
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("{\"seq\":1,\"type\":\"turn_started\"}\n{\"seq\":2,\"type\":\"model_finished\",\"reply\":{\"calls\":[{\"call\":\"c1\"}]}}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		log := &Log{}
		log.events, _ = decodeAll(data)
		if err := log.Recover(nil); err != nil {
			t.Fatal(err)
		}
		for i, e := range log.events {
			if i > 0 && e.Seq <= log.events[i-1].Seq {
				t.Fatalf("event %d follows %d", e.Seq, log.events[i-1].Seq)
			}
		}
	})
}

func BenchmarkRead10000Events(b *testing.B) {
	store := Store{b.TempDir()}
	log := notices(b, store)
	for i := range 2000 {
		call := fmt.Sprint("c", i)
		log.Append(event.Event{Type: event.ModelStarted})
		log.Append(event.Event{Type: event.ModelFinished, Reply: &event.Reply{Text: "Reading on.", Calls: []event.ToolCall{{Call: call, Args: []byte("{}")}}}})
		log.Append(event.Event{Type: event.ToolStarted, Call: call})
		log.Append(event.Event{Type: event.Decided, Call: call, Decision: &event.Decision{}})
		log.Append(event.Event{Type: event.ToolFinished, Call: call, Text: strings.Repeat("a line of some source file, of the usual length\n", 85)})
	}
	for b.Loop() {
		if _, err := store.Read(log.Info().ID); err != nil {
			b.Fatal(err)
		}
	}
}
