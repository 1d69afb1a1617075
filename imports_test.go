package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// mayImport lists, for each top-level package, the others that it may use.
// Everything may use agent/event.
var mayImport = map[string][]string{
	"agent":     {"agent", "tools", "workspace", "policy"},
	"tools":     {"tools", "workspace"},
	"workspace": {"workspace"},
	"policy":    {"policy"},
	"ui":        {"ui"},
}

func TestImportsPointOneWay(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			if rule := brokenRule(paths[0], imported); rule != "" {
				t.Errorf("%s imports %s: %s", paths[0], imported, rule)
			}
		}
	}
}

func brokenRule(importer, imported string) string {
	from, to := topOf(importer), topOf(imported)
	allowed, ruled := mayImport[from]
	switch {
	case strings.Contains(imported, "bubbletea") && from != "ui":
		return "only ui uses Bubble Tea"
	case importer == "pincer/policy" && slices.Contains([]string{"os", "os/exec", "io/fs", "net/http", "syscall"}, imported):
		return "policy does no I/O"
	case to == "" || imported == "pincer/agent/event":
		return ""
	case importer == "pincer/agent/event":
		return "event is a leaf"
	case ruled && !slices.Contains(allowed, to):
		return "that is the wrong way"
	case from == "agent" && strings.HasPrefix(imported, "pincer/tools/"):
		return "only internal/cli knows concrete tools"
	}
	return ""
}

// topOf returns the top-level folder of one of our packages, or "" for another's.
func topOf(path string) string {
	path, ours := strings.CutPrefix(path, "pincer/")
	if !ours {
		return ""
	}
	top, _, _ := strings.Cut(path, "/")
	return top
}
