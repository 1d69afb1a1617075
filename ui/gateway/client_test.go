package gateway

import (
	"bufio"
	"bytes"
	"errors"
	"math/rand/v2"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"pincer/agent/event"
)

func TestARemoteHostActsLikeALocalOne(t *testing.T) {
	r := newRig(t, Options{})
	for _, address := range []string{r.socket, r.tcp, "http://" + r.tcp + "/"} {
		dir := t.TempDir()
		client := r.open(address, event.Open{Dir: dir})
		for _, state := range []string{"new", "stored"} {
			if list, err := r.dial(address).Sessions(t.Context(), dir); err != nil || len(list) != 1 || list[0].ID != client.ID() {
				t.Errorf("a %s session is listed as %v, %v", state, list, err)
			}
			r.say(client, "hello")
		}
		if again := r.open(address, event.Open{ID: client.ID()[:15]}); again.ID() != client.ID() {
			t.Errorf("the start of %s opened %s", client.ID(), again.ID())
		}
		if report, err := client.Query(t.Context(), event.Query{Text: "echo"}); err != nil || report.Text != "echo" {
			t.Errorf("query: %v, %v", report, err)
		}
		if err := client.Send(t.Context(), event.Command{Type: event.Undo}); !errors.Is(err, event.ErrBusy) {
			t.Errorf("got %v, want ErrBusy", err)
		}
		if _, err := r.dial(address).Open(t.Context(), event.Open{ID: "none"}); !errors.Is(err, event.ErrNoSession) {
			t.Errorf("got %v, want ErrNoSession", err)
		}
	}
}

func TestAMissingGatewayIsNamed(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "socket")
	host, _ := Dial(socket, "")
	if _, err := host.Sessions(t.Context(), ""); !errors.Is(err, ErrUnreachable) || !strings.Contains(err.Error(), socket) {
		t.Errorf("got %v", err)
	}
}

func TestDetachingEndsOnlyThatReader(t *testing.T) {
	r := newRig(t, Options{})
	first := r.open(r.socket, event.Open{})
	second := r.open(r.socket, event.Open{ID: first.ID()})
	events := r.read(first, 0)
	events.until(event.SessionStarted)
	first.Close()
	if e, more := events.next(); more {
		t.Errorf("a detached client gave %v", e)
	}
	r.say(second, "still here")
}

func TestALostAnswerDoesNotRepeatACommand(t *testing.T) {
	r := newRig(t, Options{})
	relay := r.relay()
	client := r.open(relay.address, event.Open{})
	tries := int64(0)
	relay.budget.Store(new(func() int64 { tries++; return 1 << (4 * (tries - 1)) }))
	relay.cut()
	r.say(client, "once")
	if got := r.host.prompts(client.ID()); got != "once" {
		t.Errorf("ran %q", got)
	}
}

func TestNoEventIsLostOrRepeatedOverABadLine(t *testing.T) {
	r := newRig(t, Options{})
	relay := r.relay()
	client := r.open(relay.address, event.Open{})
	log := r.host.log(client.ID())
	random := rand.New(rand.NewPCG(8, 8))
	relay.budget.Store(new(func() int64 { return 300 + random.Int64N(4000) }))
	relay.cut()
	for range 200 {
		log.Append(event.Event{Type: event.UserMessage, Text: "filler"})
	}
	log.Append(event.Event{Type: event.TurnEnded})
	events := r.read(client, 0)
	events.until(event.TurnEnded)
	events.expectWhole(202)
}

func TestStreamedTextIsNotRepeatedAfterAnOutage(t *testing.T) {
	r := newRig(t, Options{})
	relay := r.relay()
	client := r.open(relay.address, event.Open{})
	log, events := r.host.log(client.ID()), r.read(client, 0)
	log.Stream(event.Event{Type: event.TextDelta, Text: "Hel"})
	events.until(event.TextDelta)
	relay.cut()
	if lost, back := events.until(event.Notice), events.until(event.Notice); lost.Status != event.Error || back.Status != event.OK {
		t.Errorf("notices: %v, %v", lost, back)
	}
	log.Stream(event.Event{Type: event.TextDelta, Text: "lo"})
	log.Append(event.Event{Type: event.Checked})
	events.until(event.Checked)
	log.Append(event.Event{Type: event.ModelFinished})
	log.Stream(event.Event{Type: event.TextDelta, Text: "Next"})
	if e := events.until(event.TextDelta); e.Text != "Next" {
		t.Errorf("got the delta %q", e.Text)
	}
}

func TestAClientOutlivesARestart(t *testing.T) {
	r := newRig(t, Options{})
	client := r.open(r.socket, event.Open{})
	events := r.read(client, 0)
	r.say(client, "before")
	events.until(event.TurnEnded)
	r.stop()
	events.until(event.Notice)
	sent := make(chan error)
	go func() { sent <- client.Send(t.Context(), event.Command{Type: event.Prompt, Text: "after"}) }()
	r.start()
	r.must(<-sent)
	events.until(event.TurnEnded)
	events.expectWhole(7)
}

func TestAStalledReaderCostsNoMemory(t *testing.T) {
	r := newRig(t, Options{})
	client := r.open(r.socket, event.Open{})
	log := r.host.log(client.ID())
	for range 4 {
		r.request("GET", "/"+client.ID()+"/events", "")
	}
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, tail := heap(), strings.Repeat("x", 64<<10)
	for range 4096 { // 256 MiB for each reader
		log.Stream(event.Event{Type: event.ToolOutput, Call: "c", Text: tail})
		runtime.Gosched()
	}
	if grown := heap() - before; grown > 8<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	r.say(client, "not stalled")
	r.read(client, 0).until(event.TurnEnded)
}

func FuzzReadBatch(f *testing.F) {
	f.Add("plain", []byte("data: {}\n\n:\n"))
	f.Add("\n\n:\nevent: closed\n\rdata: ", []byte("data: [\nevent: closed\n"))
	f.Fuzz(func(t *testing.T, text string, noise []byte) {
		_, _ = readBatch(bufio.NewReader(bytes.NewReader(noise)))
		text = strings.ToValidUTF8(text, "")
		wire := httptest.NewRecorder()
		_ = startStream(wire).send([]event.Event{{Seq: 1, Text: text}, {Text: text}})
		if batch, err := readBatch(bufio.NewReader(wire.Body)); err != nil || len(batch) != 2 || batch[1].Text != text {
			t.Errorf("%q came back as %v, %v", text, batch, err)
		}
	})
}
