package e2e

import (
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"pincer/agent/event"
	"pincer/internal/scripted"
)

const loadSessions = 200

// load runs a turn in each of many sessions, all in flight together: a file is
// read and a reply streamed. It returns how late each numbered event reached its client.
func (s *served) load(pace time.Duration) (delays []time.Duration) {
	s.file("notes.txt", strings.Repeat("a line of notes\n", 100))
	answer := func(prompt string) string { return strings.Repeat(prompt+" ", 40) + "." }
	var inFlight sync.WaitGroup
	inFlight.Add(loadSessions)
	s.model.Play(func(request scripted.Request) scripted.Reply {
		if len(request.Results()) == 0 {
			inFlight.Done()
			inFlight.Wait()
			return read("notes.txt")
		}
		return scripted.Reply{Text: answer(request.Messages[1].Content), Pace: pace}
	})

	var mu sync.Mutex
	var readers errgroup.Group
	for n := range loadSessions {
		prompt := fmt.Sprintf("session-%03d", n)
		client, err := s.host().Open(s.t.Context(), event.Open{Dir: s.dir})
		s.succeeds(err)
		readers.Go(func() error {
			defer client.Close()
			// The prompt waits for the stream, as a person's would; earlier events are history.
			var sent time.Time
			events, err := readUntil(s.t.Context(), client, 0, event.TurnEnded, func(e event.Event) {
				if sent.IsZero() {
					sent = time.Now().Truncate(time.Millisecond)
					readers.Go(func() error { return client.Send(s.t.Context(), event.Command{Type: event.Prompt, Text: prompt}) })
				}
				if e.Time.Before(sent) {
					return
				}
				delay := time.Since(e.Time)
				mu.Lock()
				defer mu.Unlock()
				delays = append(delays, delay)
			})
			if err == nil && !slices.ContainsFunc(events, func(e event.Event) bool { return e.Reply != nil && e.Reply.Text == answer(prompt) }) {
				err = fmt.Errorf("%s did not get its own answer: %+v", prompt, events[len(events)-1])
			}
			return err
		})
	}
	s.succeeds(readers.Wait())
	return delays
}

// resident is the gateway's memory in KiB.
func (s *served) resident() float64 {
	out, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(s.cmd.Process.Pid)).Output()
	s.succeeds(err)
	size, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	s.succeeds(err)
	return size
}

func TestManySessionsLoseAndRepeatNothing(t *testing.T) {
	w := newWorld(t)
	w.serve("--listen", "0").load(0)
	if got := len(w.transcripts()); got != loadSessions {
		t.Errorf("%d transcripts", got)
	}
}

func TestAClientThatStopsReadingDoesNotStallTheAgent(t *testing.T) {
	w := newWorld(t)
	s := w.serve("--listen", "0", "--context-window", "100000000")
	client, err := s.host().Open(t.Context(), event.Open{Dir: w.dir})
	w.succeeds(err)
	stalled, err := net.Dial("tcp", s.address)
	w.succeeds(err)
	defer stalled.Close()
	w.succeeds(stalled.(*net.TCPConn).SetReadBuffer(1))
	fmt.Fprintf(stalled, "GET /v1/sessions/%s/events HTTP/1.1\r\nHost: pincer\r\nAuthorization: Bearer %s\r\n\r\n", client.ID(), s.token)

	// The prompt alone is more than the connection's buffers hold.
	w.play(say("Read."))
	w.succeeds(client.Send(t.Context(), event.Command{Type: event.Prompt, Text: strings.Repeat("word ", 2<<20)}))
	if end := w.await(client, 0, event.TurnEnded); end.Reason != event.Done {
		t.Errorf("the turn ended with %+v", end)
	}
}

func BenchmarkGatewayLoad(b *testing.B) {
	var delays []time.Duration
	var grown float64
	for b.Loop() {
		s := newWorld(b).serve("--listen", "0")
		empty := s.resident()
		delays = append(delays, s.load(20*time.Millisecond)...)
		grown += s.resident() - empty
	}
	slices.Sort(delays)
	b.ReportMetric(grown/float64(b.N)/loadSessions, "KiB/session")
	b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(delays[len(delays)*99/100].Seconds()*1000, "p99-ms")
}
