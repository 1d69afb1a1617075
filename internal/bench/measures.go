//go:build linux

package main

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"pincer/internal/scripted"
)

// The rows of the table. Each is the median of its samples.
const (
	ready        = "Ready (ms)"
	idleMemory   = "Idle memory (MB)"
	oneShot      = "One-shot run (ms)"
	firstRequest = "First request (bytes)"
	readStep     = "Read step (ms)"
	shellStep    = "Shell step (ms)"
	streamCPU    = "CPU to stream 40 KB (s)"
	streamLag    = "Lag at the end of a stream (ms)"
	keyEcho      = "Key echo while streaming (ms)"
)

var rows = []string{ready, idleMemory, oneShot, firstRequest, readStep, shellStep, streamCPU, streamLag, keyEcho}

type measure struct {
	name string
	take func(*stage) (figures, error)
}

var measures = []measure{
	{"oneshot", (*stage).oneShot},
	{"read", func(s *stage) (figures, error) {
		return s.steps(readStep, func(i int) scripted.Reply {
			return scripted.Call(s.read, scripted.Args{"path": fmt.Sprintf("note%d.txt", i)})
		})
	}},
	{"shell", func(s *stage) (figures, error) {
		return s.steps(shellStep, func(i int) scripted.Reply {
			return scripted.Call(s.shell, scripted.Args{"command": "echo " + strings.Replace(proof(i), " ", "  ", 1)})
		})
	}},
	{"screen", (*stage).onScreen},
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func (s *stage) runHeadless() (time.Duration, error) {
	began := time.Now()
	if output, err := s.command(s.headless).CombinedOutput(); err != nil || !strings.Contains(string(output), "All finished.") {
		return 0, fmt.Errorf("the run did not finish (%w): %.400s", err, output)
	}
	return time.Since(began), nil
}

// oneShot times the second run, once any first-run work is done.
func (s *stage) oneShot() (figures, error) {
	if _, err := s.runHeadless(); err != nil {
		return nil, err
	}
	took, err := s.runHeadless()
	return figures{oneShot: {milliseconds(took)}, firstRequest: {float64(len(s.model.Requests()[0].Body))}}, err
}

// steps times from each reply to the request that carries its result.
func (s *stage) steps(row string, call func(int) scripted.Reply) (figures, error) {
	var mu sync.Mutex
	var replied []time.Time
	replies := make([]scripted.Reply, steps)
	for i := range replies {
		replies[i] = call(i)
		replies[i].Before = func(scripted.Request) {
			mu.Lock()
			defer mu.Unlock()
			replied = append(replied, time.Now())
		}
	}
	s.model.Play(scripted.Sequence(replies...))
	if _, err := s.runHeadless(); err != nil {
		return nil, err
	}
	trial := figures{}
	for i, request := range s.model.Requests()[1:] {
		if !strings.Contains(request.Results()[i], proof(i)) {
			return nil, fmt.Errorf("result %d is %.200q", i, request.Results()[i])
		}
		trial[row] = append(trial[row], milliseconds(request.Received.Sub(replied[i])))
	}
	return trial, nil
}

const (
	// Nothing else prints these letters, so their arrival needs no screen to be read.
	readyMark, endMark = 'Ж', 'Я'
	keys               = "абвгдежзийклмнопрстуфхцчшщъыьэюя"
	chunkPace          = 2500 * time.Microsecond
	keyPace            = 131 * time.Millisecond
	settle             = 3 * time.Second
)

func (s *stage) onScreen() (figures, error) {
	text := markdown(40_000) + string(endMark)
	began := make(chan time.Time, 1)
	s.model.Play(scripted.Sequence(scripted.Reply{Text: text, Pace: chunkPace, Before: func(scripted.Request) { began <- time.Now() }}))
	term, err := startTerminal(s.command(s.screen))
	if err != nil {
		return nil, err
	}
	took, err := term.ready(readyMark)
	if err != nil {
		return nil, err
	}
	time.Sleep(settle)
	memory, _ := usage()
	trial := figures{ready: {milliseconds(took)}, idleMemory: {memory}}

	term.send(" " + prompt)
	time.Sleep(time.Second / 2) // or Enter would count as part of a paste
	_, cpuBefore := usage()
	term.send("\r")
	due := (<-began).Add(time.Duration((len([]rune(text))+scripted.ChunkRunes-1)/scripted.ChunkRunes) * chunkPace)
	for _, key := range keys {
		time.Sleep(keyPace)
		typed := time.Now()
		term.send(string(key))
		shown, err := term.await(key, patience)
		if err != nil {
			return nil, err
		}
		trial[keyEcho] = append(trial[keyEcho], milliseconds(shown.Sub(typed)))
	}
	shown, err := term.await(endMark, patience)
	_, cpu := usage()
	trial[streamLag], trial[streamCPU] = []float64{milliseconds(shown.Sub(due))}, []float64{cpu - cpuBefore}
	return trial, err
}

func markdown(size int) string {
	var text strings.Builder
	for part := 1; text.Len() < size; part++ {
		fmt.Fprintf(&text, "## Part %d\n\n%s\n\n%s\n```go\nfunc run%[1]d() error {\n%[4]s\treturn nil\n}\n```\n\n", part,
			strings.Repeat("The parser returns each value before the stream is closed. ", 6),
			strings.Repeat("- **cache** `entry`: a worker reads it from the queue after a retry.\n", 4),
			strings.Repeat("\tif err := step(ctx, \"request\"); err != nil {\n\t\treturn err\n\t}\n", 4))
	}
	return text.String()
}
