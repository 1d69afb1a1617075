package gateway

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"time"

	"pincer/agent/event"
)

// Two lines that an ordinary reader of server-sent events ignores: a comment
// ends each batch, and an event with no data says that the session is closed.
const (
	batchEnd   = ":\n"
	closedLine = "event: closed\n"
)

// stream writes server-sent events. It keeps no queue: a reader that falls
// behind holds up only its own cursor, and one that stops is dropped.
type stream struct {
	w       io.Writer
	control *http.ResponseController
}

func startStream(w http.ResponseWriter) stream {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	s := stream{w, http.NewResponseController(w)}
	_ = s.control.Flush()
	return s
}

// copy sends events, up to the first whose type is among until. It reports
// whether the events themselves ran out.
func (s stream) copy(events iter.Seq2[[]event.Event, error], until []string) bool {
	for batch, err := range events {
		last := slices.IndexFunc(batch, func(e event.Event) bool { return slices.Contains(until, string(e.Type)) })
		if last >= 0 {
			batch = batch[:last+1]
		}
		if err != nil || s.send(batch) != nil || last >= 0 {
			return false
		}
	}
	return true
}

func (s stream) send(batch []event.Event) error {
	encoder := json.NewEncoder(s.w)
	encoder.SetEscapeHTML(false)
	for _, e := range batch {
		_ = s.control.SetWriteDeadline(time.Now().Add(patience))
		if e.Seq > 0 {
			fmt.Fprintf(s.w, "id: %d\n", e.Seq)
		}
		fmt.Fprint(s.w, "data: ")
		if err := encoder.Encode(e); err != nil {
			return err
		}
		fmt.Fprint(s.w, "\n")
	}
	fmt.Fprint(s.w, batchEnd)
	return s.control.Flush()
}

func (s stream) sendClosed() {
	_ = s.control.SetWriteDeadline(time.Now().Add(patience))
	fmt.Fprint(s.w, closedLine, "\n")
}

// readBatch returns the next batch, or none when the session is closed. If the
// stream breaks, it returns the whole events that came first, with the error.
func readBatch(r *bufio.Reader) ([]event.Event, error) {
	var batch []event.Event
	for {
		line, err := r.ReadBytes('\n')
		if err != nil {
			return batch, err
		}
		if string(line) == closedLine || string(line) == batchEnd && len(batch) > 0 {
			return batch, nil
		}
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
			var e event.Event
			if err := json.Unmarshal(data, &e); err != nil {
				return batch, &refusal{Message: "the gateway sent an event that cannot be read: " + err.Error()}
			}
			batch = append(batch, e)
		}
	}
}
