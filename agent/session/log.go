// Package session stores a session's events as an append-only transcript and
// feeds them to readers.
package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"pincer/agent/event"
)

// Format is the version of the transcripts that this release writes.
const Format = 1

// syncWithin bounds what a power cut can take. A killed process loses nothing.
const syncWithin = time.Second

// Log is one session's events. It is safe for concurrent use.
type Log struct {
	info    event.Session
	path    string
	damaged int
	// forked says that this run made the log as a copy of another.
	forked bool

	mu     sync.Mutex
	events []event.Event
	// file is nil until the first turn, so that idle visits leave nothing behind.
	file *os.File
	// unsaved holds what a full disk refused; the next append tries it again.
	unsaved bytes.Buffer
	// syncing is set from a write until the sync that covers it begins.
	syncing *time.Timer
	err     error
	started bool
	closed  bool

	streams []*stream
	changed chan struct{}
}

// Info identifies the session.
func (l *Log) Info() event.Session { return l.info }

// Path is where the transcript is kept.
func (l *Log) Path() string { return l.path }

// Events returns the settled events. The caller must not change them.
func (l *Log) Events() []event.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.events)
}

// Append numbers, stores and publishes an event. If it cannot be stored,
// readers still get it and Flush reports why.
func (l *Log) Append(e event.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	e.Seq, e.Time = 1, time.Now().UTC().Truncate(time.Millisecond)
	if len(l.events) > 0 {
		e.Seq = l.events[len(l.events)-1].Seq + 1
	}
	l.add(e)
	l.err = l.save()
	l.endStreams(e)
	l.wake()
}

func (l *Log) add(e event.Event) {
	encoder := json.NewEncoder(&l.unsaved)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(e); err != nil {
		// Only blocks can hold what JSON cannot, such as NaN, and they are just for show.
		e.Blocks = []event.Block{{Kind: event.TextBlock, Text: err.Error()}}
		_ = encoder.Encode(e)
	}
	l.events = append(l.events, e)
	l.started = l.started || e.Type == event.TurnStarted
}

// Keep stores the session now, without waiting for its first turn.
func (l *Log) Keep() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.started = true
	l.err = l.save()
	return l.err
}

// Flush returns an error unless every event so far is in the transcript.
func (l *Log) Flush() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		l.err = l.save()
	}
	return l.err
}

// sync runs in the background, so that no step waits for the disk.
func (l *Log) sync() {
	l.mu.Lock()
	file := l.file
	l.syncing = nil
	l.mu.Unlock()
	_ = file.Sync() // a failing disk is reported by the next write
}

func (l *Log) save() error {
	if !l.started {
		return nil
	}
	var err error
	if l.file == nil {
		if err = os.MkdirAll(filepath.Dir(l.path), 0o700); err == nil {
			l.file, err = openLocked(l.path, os.O_CREATE)
		}
	}
	if err == nil {
		_, err = l.unsaved.WriteTo(l.file)
	}
	if err != nil {
		return fmt.Errorf("cannot save the session: %w", err)
	}
	if l.syncing == nil {
		l.syncing = time.AfterFunc(syncWithin, l.sync)
	}
	return nil
}

// Close ends every reader and lets another instance open the session.
func (l *Log) Close() error {
	err := l.Flush()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	l.wake()
	if l.file == nil {
		return err
	}
	if l.syncing != nil {
		l.syncing.Stop()
		_ = l.file.Sync() // some file systems cannot, and the events are written all the same
	}
	// A child between fork and exec shares the lock, so closing alone may not free it.
	return errors.Join(err, syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN), l.file.Close())
}

func openLocked(path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = event.ErrInUse
		}
		return nil, err
	}
	return file, nil
}
