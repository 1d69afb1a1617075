package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// patch adds members to the JSON that go-openai wrote, without parsing it.
type patch struct {
	// edits apply in order, each after the next occurrence of its anchor. An
	// anchor has bare quotes in it, so it cannot occur inside a string.
	edits []edit
	// top joins the request's own members.
	top members
}

type edit struct {
	anchor string
	added  members
}

// members is a run of `,"name":value`.
type members []byte

func (m *members) add(name string, value any) {
	encoded, _ := json.Marshal(value) // only strings, numbers and valid JSON come here
	*m = fmt.Appendf(*m, ",%q:%s", name, encoded)
}

// body returns the request's body, patched.
func (p patch) body(req *http.Request) ([]byte, error) {
	s := splicer{patch: p}
	// The body is one buffer, so it arrives in one write and is copied once.
	_, err := io.Copy(&s, req.Body)
	return s.out, err
}

type splicer struct {
	patch
	out []byte
}

func (s *splicer) Write(body []byte) (int, error) {
	size := len(body) + len(s.top)
	for _, e := range s.edits {
		size += len(e.added)
	}
	rest := body
	s.out = make([]byte, 0, size)
	for _, e := range s.edits {
		at := bytes.Index(rest, []byte(e.anchor))
		if at < 0 {
			return 0, fmt.Errorf("the request has no %s", e.anchor)
		}
		at += len(e.anchor)
		s.out = append(append(s.out, rest[:at]...), e.added...)
		rest = rest[at:]
	}
	s.out = append(s.out, bytes.TrimSuffix(rest, []byte("}"))...)
	s.out = append(append(s.out, s.top...), '}')
	return len(body), nil
}
