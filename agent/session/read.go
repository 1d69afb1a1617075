package session

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"pincer/agent/event"
)

// load reads a transcript. A record that cannot be read costs only itself.
func load(path string) (*Log, []byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	log := &Log{path: path}
	log.events, log.damaged = decodeAll(data)
	if len(log.events) > 0 && log.events[0].Session != nil {
		log.info = *log.events[0].Session
	}
	log.info.ID = idOf(path)
	if log.info.Format > Format {
		return nil, nil, fmt.Errorf("%s has format %d, but this Pincer reads up to %d; upgrade it", path, log.info.Format, Format)
	}
	return log, data, nil
}

// Damaged is the number of records that could not be read.
func (l *Log) Damaged() int { return l.damaged }

func decodeAll(data []byte) (events []event.Event, damaged int) {
	lines := slices.DeleteFunc(bytes.Split(data, []byte("\n")), func(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 })
	events = make([]event.Event, len(lines))
	// Decoding is most of the time that a long session takes to open.
	var workers sync.WaitGroup
	count := runtime.GOMAXPROCS(0)
	for first := range min(count, len(lines)) {
		workers.Go(func() {
			for i := first; i < len(lines); i += count {
				events[i] = decode(lines[i])
			}
		})
	}
	workers.Wait()
	events = slices.DeleteFunc(events, func(e event.Event) bool { return e.Type == "" })
	renumber(events)
	return events, len(lines) - len(events)
}

// decode returns the zero event for a damaged record. It starts at the last
// record in the line, because damage may have taken the line end before it.
func decode(line []byte) event.Event {
	var e event.Event
	if json.Unmarshal(line, &e) != nil {
		e = event.Event{}
		if at := bytes.LastIndex(line, []byte(`{"seq":`)); at <= 0 || json.Unmarshal(line[at:], &e) != nil {
			return event.Event{}
		}
	}
	if !whole(e) {
		return event.Event{}
	}
	return e
}

// whole reports whether an event has the part that its type promises.
func whole(e event.Event) bool {
	switch e.Type {
	case event.SessionStarted:
		return e.Session != nil
	case event.Configured:
		return e.Config != nil
	case event.ModelFinished:
		return e.Reply != nil
	case event.ApprovalRequested:
		return e.Approval != nil
	case event.Decided:
		return e.Decision != nil
	case event.Compacted:
		return e.Compaction != nil
	case event.Restored:
		return e.Restore != nil && e.Checkpoint != nil
	}
	return true
}

// renumber mends damaged numbers, since cursors rely on their order.
func renumber(events []event.Event) {
	var last int64
	for i := range events {
		e := &events[i]
		tooHigh := i+1 < len(events) && e.Seq >= events[i+1].Seq && events[i+1].Seq > last+1
		if e.Seq <= last || tooHigh {
			e.Seq = last + 1
		}
		last = e.Seq
	}
}

// errEmpty is for a transcript in which nothing has happened yet.
var errEmpty = errors.New("the transcript is empty")

// summarise reads only as far as the first prompt.
func summarise(path string) (event.Summary, error) {
	file, err := os.Open(path)
	if err != nil {
		return event.Summary{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return event.Summary{}, err
	}
	summary := event.Summary{ID: idOf(path), Updated: info.ModTime()}
	used := false
	for lines := bufio.NewReader(file); err == nil && summary.Prompt == ""; {
		var line []byte
		line, err = lines.ReadBytes('\n')
		e := decode(line)
		used = used || len(line) > 0 && !slices.Contains([]event.Type{event.SessionStarted, event.Configured, event.Notice}, e.Type)
		switch e.Type {
		case event.SessionStarted:
			summary.Dir = e.Session.Dir
		case event.UserMessage:
			summary.Prompt = strings.Join(strings.Fields(fmt.Sprintf("%.200s", e.Text)), " ")
		}
	}
	if !used {
		return event.Summary{}, errEmpty
	}
	return summary, nil
}
