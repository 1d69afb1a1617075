package shell

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pincer/agent/event"
	"pincer/internal/testkit"
	"pincer/tools"
	"pincer/workspace/sandbox"
)

func TestResults(t *testing.T) {
	bothWays(t, func(r *rig) {
		for _, c := range []struct {
			line, want string
			failed     bool
		}{
			{"echo out; echo err >&2; exit 37", "out\nerr\nExit status 37.", true},
			{"true", "Exit status 0, no output.", false},
			{"read reply; cat; test -t 1 || (: </dev/tty) 2>&- || echo alone", "alone", false},
			{"kill -TERM $$", "Ended by signal 15 (terminated).", true},
			{"yes | head -1", "y", false},
			{"cd /; export LEFT=1; echo $PAGER", "cat", false},
			{"echo $PWD$LEFT", r.dir, false},
			{"echo long #" + strings.Repeat("x", sandbox.MaxLine-11), "long", false},
		} {
			if got := r.sh(c.line); got.Text != c.want || got.Failed != c.failed {
				r.Errorf("%.50s gave %q, failed %v", c.line, got.Text, got.Failed)
			}
		}
	})
}

func TestAnEditorDoesNotWaitForKeys(t *testing.T) {
	testkit.Need(t, "vim")
	bothWays(t, func(r *rig) {
		if got := r.sh("vim notes >/dev/null 2>&1; echo back"); got.Text != "back" {
			r.Errorf("got %q", got.Text)
		}
	})
}

func TestBadArguments(t *testing.T) {
	r := newRig(t, true)
	for want, a := range map[string]args{
		"empty": {"command": " "}, "NUL": {"command": "a\x00"}, "128 KB": {"command": strings.Repeat("x", sandbox.MaxLine+1)},
		"timeout_s": {"command": "true", "timeout_s": -1},
	} {
		if _, err := r.prepareCall(r.Tool(), a); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error about %s, got %v", want, err)
		}
	}
}

func TestEffectsAndSpecs(t *testing.T) {
	r := newRig(t, true)
	call, err := r.prepareCall(r.Tool(), args{"command": "make", "network": true, "unsandboxed": true})
	r.must(err)
	want := []event.Effect{{Kind: event.Run, Command: "make", Unsandboxed: true}, {Kind: event.Network, Mutates: true}}
	if !reflect.DeepEqual(call.Effects, want) || call.Rehearse != nil {
		t.Errorf("got %+v", call)
	}
	spec, err := r.Tool().Spec()
	r.must(err)
	if size := len(spec.Name) + len(spec.Description) + len(spec.Schema) + 42; size > 620 {
		t.Errorf("the spec takes %d bytes", size)
	}
}

func TestHugeOutputKeepsItsEnds(t *testing.T) {
	bothWays(t, func(r *rig) {
		result := r.sh("echo first; head -c 20000000 /dev/zero; echo; echo last")
		testkit.Has(r, result.Text, "first\n", "bytes left out", "\nlast")
		if len(result.Text) > tools.MaxResult || len(result.Blocks[0].Text) > maxShown+100 {
			r.Errorf("kept %d bytes, and shows %d", len(result.Text), len(result.Blocks[0].Text))
		}
	})
}

func TestATimeoutFailsAndNamesItsArgument(t *testing.T) {
	bothWays(t, func(r *rig) {
		result := r.use(r.Tool(), args{"command": "sleep 600", "timeout_s": 0.5})
		if testkit.Has(r, result.Text, "timed out after 500ms", "timeout_s"); !result.Failed {
			r.Error("a timeout is not a failure")
		}
	})
}

func TestOutputIsLiveAndAnInterruptKeepsIt(t *testing.T) {
	bothWays(t, func(r *rig) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		progress := func(tail string) {
			if tail == "so far" {
				cancel()
			}
		}
		result, err := r.call(ctx, r.Tool(), args{"command": "echo so far; sleep 600 & wait"}, tools.Grant{Progress: progress})
		if testkit.Has(r, result.Text, "so far", "interrupted"); !errors.Is(err, context.Canceled) || len(r.snapshot()) > 0 {
			r.Errorf("got %v and %d jobs", err, len(r.snapshot()))
		}
	})
}

func TestJobs(t *testing.T) {
	bothWays(t, func(r *rig) {
		job := func(a args) string { return r.use(r.JobTool(), a).Text }
		r.host("mkfifo go")
		first := r.use(r.Tool(), args{"command": "echo one; read a <go; echo two; exit 3", "background": true}).Text
		testkit.Has(r, first, "Started job 1")
		testkit.Has(r, (<-r.panels)[0].Rows[1][1], "echo one")
		testkit.Has(r, r.sh("sleep 600 & echo ready").Text, "ready", "as job 2")
		testkit.Has(r, job(args{}), "Job 1, running", "Job 2, running")
		r.sh("echo >go")
		if all := first + job(args{"action": "read", "id": 1, "wait_s": 600}); strings.Count(all, "one\n") != 1 || !strings.HasSuffix(all, "two\nJob 1: exited with status 3.") {
			r.Errorf("the job printed %q", all)
		}
		testkit.Has(r, job(args{"action": "stop", "id": 2}), "Job 2: stopped.")
		for <-r.panels != nil {
			continue
		}
		r.use(r.Tool(), args{"command": "sleep 600", "background": true, "timeout_s": 0.1})
		testkit.Has(r, job(args{"id": 3}), "running")
		r.Close()
		testkit.Has(r, job(args{"id": 3}), "stopped")
		for _, a := range []args{{"action": "stop", "id": 9}, {"action": "stop"}, {"action": "pause", "id": 1}} {
			if _, err := r.prepareCall(r.JobTool(), a); err == nil {
				r.Errorf("%v was accepted", a)
			}
		}
	})
}

func TestClean(t *testing.T) {
	for raw, want := range map[string]string{
		"a\r\nb\r\n":                            "a\nb",
		"\r\x1b[K\x1b[32m1%\x1b[0m\r\x1b[K2%\r": "2%",
		"1%\r2%\r3%":                            "3%",
		"[ok\r]\nlast\r,first\r\n":              "[ok␍]\nlast␍,first",
		"\x1b[31mlast\x1b[m\r,first":            "last␍,first",
		"1%\r\x1b[K2%":                          "2%",
		"1%\x1b[2K\x1b[1G2%":                    "2%",
		"top\na 1\nb 1\n\x1b[2Aa 2\nb 2\n":      "top\na 2\nb 2",
		"-\b\\\b|\b日本語\tok\a":                   "日本語\tok",
		"a\x00b\xfe c\u009b":                    "a␀b\uFFFD c",
		"\x1b]0;title\nnext":                    "\nnext",
	} {
		if got := clean([]byte(raw)); got != want {
			t.Errorf("clean(%q) = %q, want %q", raw, got, want)
		}
	}
}

func FuzzClean(f *testing.F) {
	f.Add([]byte("a\x1b[1A\b\r\xff\x1b]é\n"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		text := clean(raw)
		control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if !utf8.ValidString(text) || strings.ContainsFunc(text, control) {
			t.Errorf("clean(%q) = %q", raw, text)
		}
	})
}
