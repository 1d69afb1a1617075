package ui

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pincer/ui/keys"
	"pincer/ui/slash"
)

const keysPage, generated = "../docs/keys.md", "<!-- Generated from here on by `go test ./ui -run KeysPage -update`. -->\n"

func TestKeysPageIsCurrent(t *testing.T) {
	page, err := os.ReadFile(keysPage)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(page), generated)
	var want strings.Builder
	want.WriteString(prose + generated + "\n## Slash commands\n\n| Command | Does |\n|---|---|\n")
	for _, command := range slash.Table() {
		fmt.Fprintf(&want, "| `%s` | %s |\n", strings.ReplaceAll(command.Usage(), "|", `\|`), command.Help)
	}
	want.WriteString("\n## Keys\n")
	for _, section := range keys.Table() {
		fmt.Fprintf(&want, "\n### %s\n\n| Key | Does |\n|---|---|\n", section.Scope)
		for _, binding := range section.Bindings {
			fmt.Fprintf(&want, "| `%s` | %s |\n", strings.Join(binding.Keys, "`, `"), binding.Help)
		}
	}
	if *update {
		err = os.WriteFile(keysPage, []byte(want.String()), 0o644)
	} else if string(page) != want.String() {
		t.Fatalf("%s is stale: run go test ./ui -run KeysPage -update", keysPage)
	}
	if err != nil {
		t.Fatal(err)
	}
}
