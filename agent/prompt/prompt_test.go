package prompt_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pincer/agent/event"
	"pincer/agent/model"
	"pincer/agent/prompt"
	"pincer/agent/session"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || got != string(want) {
		t.Errorf("%s differs (%v); go test -update rewrites it. Got:\n%s", path, err, got)
	}
}

func TestSystemPrompt(t *testing.T) {
	setting := prompt.Setting{Dir: "/project", OS: "linux", Date: "2027-01-02"}
	golden(t, "bare", prompt.System(setting))

	setting.OnDemand = []event.Item{{Value: "todo", Detail: "Keep a plan"}}
	setting.Skills = []event.Item{{Value: "release", Detail: "Cut a release"}}
	setting.Instructions = []event.Attachment{{Name: "~/AGENTS.md", Text: "Be brief.\n"}, {Name: "AGENTS.md", Text: "Use tabs."}}
	setting.Memory, setting.Check = "- Deploy on Thursdays.\n", "make test"
	setting.Listing = "README.md, src/"
	golden(t, "full", prompt.System(setting))

	golden(t, "role", prompt.System(prompt.Setting{Dir: "/project", OS: "darwin", Date: "2027-01-02", SubAgent: true, Role: "Review only."}))
}

// resumed opens these bytes as a stored session would be opened.
func resumed(t *testing.T, transcript []byte) *session.Log {
	t.Helper()
	store := session.Store{Root: t.TempDir()}
	path := filepath.Join(store.Root, "folder", "id.jsonl")
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, transcript, 0o600); err != nil {
		t.Fatal(err)
	}
	log, err := store.Open("id")
	if err != nil {
		t.Fatal(err)
	}
	if err := log.Recover(nil); err != nil {
		t.Fatal(err)
	}
	if err := log.Close(); err != nil {
		t.Fatal(err)
	}
	return log
}

func sample(t *testing.T, format int) []byte {
	t.Helper()
	transcript, err := os.ReadFile(fmt.Sprintf("testdata/format%d.jsonl", format))
	if err != nil {
		t.Fatal(err)
	}
	return transcript
}

// The samples were written by the release of each format, and never change.
func TestEveryFormatOpensWhole(t *testing.T) {
	for format := 1; format <= session.Format; format++ {
		transcript := sample(t, format)
		log := resumed(t, transcript)
		if got, want := len(log.Events()), strings.Count(string(transcript), "\n"); got != want || log.Info().Format != format {
			t.Errorf("format %d opened with %d of %d events", format, got, want)
		}
		var text strings.Builder
		for _, message := range prompt.NewHistory("").Update(log.Events()).Request().Messages {
			switch {
			case message.Reply != nil:
				fmt.Fprintf(&text, "--- model\n%s\n", message.Reply.Text)
			case message.Answers != nil:
				fmt.Fprintf(&text, "--- result of %s %s\n%s\n", message.Answers.Name, message.Answers.Args, message.Text)
			default:
				fmt.Fprintf(&text, "--- user\n%s\n", message.Text)
			}
		}
		golden(t, fmt.Sprint("format", format), text.String())
	}
}

func TestEveryCutAndEveryLostRecordResumes(t *testing.T) {
	transcript := string(sample(t, session.Format))
	end := 0
	for line := range strings.Lines(transcript) {
		start := end
		end += len(line)
		for name, broken := range map[string]string{
			"cut inside": transcript[:start+len(line)/2], "cut before its line end": transcript[:end-1],
			"cut after": transcript[:end], "lost": transcript[:start] + transcript[end:],
		} {
			events := resumed(t, []byte(broken)).Events()
			if fault := faultIn(prompt.NewHistory("").Update(events).Request()); fault != "" {
				t.Fatalf("%s %.80s: %s", name, line, fault)
			}
			if name != "lost" && count(events, event.ToolStarted) != count(events, event.ToolFinished) {
				t.Fatalf("%s %.80s: a call is left open", name, line)
			}
		}
	}
}

func TestFoldingStepByStepEqualsFoldingAtOnce(t *testing.T) {
	events, history := resumed(t, sample(t, session.Format)).Events(), prompt.NewHistory("")
	for i := range events {
		if got, want := history.Update(events[:i]).Parts(), prompt.NewHistory("").Update(events[:i]).Parts(); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("after %d events: %v, want %v", i, got, want)
		}
	}
}

func count(events []event.Event, kind event.Type) (n int) {
	for _, e := range events {
		if e.Type == kind {
			n++
		}
	}
	return n
}

// faultIn says why a strict provider would refuse a request.
func faultIn(request model.Request) string {
	var open []event.ToolCall
	for _, message := range request.Messages {
		switch {
		case message.Reply == nil && message.Text == "":
			return "a message is empty"
		case message.Answers != nil && (len(open) == 0 || open[0].ID != message.Answers.ID):
			return "a result is out of place"
		case message.Answers != nil:
			open = open[1:]
		case len(open) > 0:
			return "a call has no result"
		case message.Reply != nil:
			open = message.Reply.Calls
		}
	}
	if len(open) > 0 {
		return "the last call has no result"
	}
	return ""
}

func TestARefusalCorrectsALowEstimate(t *testing.T) {
	events := []event.Event{{Seq: 1, Type: event.UserMessage, Text: strings.Repeat("7f3a", 4000)}}
	size := prompt.NewHistory("").Update(events).Tokens()
	events = append(events,
		event.Event{Seq: 2, Type: event.ModelStarted, Context: size},
		event.Event{Seq: 3, Type: event.ModelFinished, Status: event.Error, Reply: &event.Reply{}, Window: 8000})
	if got := prompt.NewHistory("").Update(events).Tokens(); size > 8000 || got <= 8000 {
		t.Errorf("the estimate went from %d to %d", size, got)
	}
}
