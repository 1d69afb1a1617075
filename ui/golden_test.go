package ui

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"pincer/agent/event"
)

var (
	update   = flag.Bool("update", false, "rewrite the golden screens and docs/keys.md")
	pictures = flag.String("pictures", "", "a folder for pictures of the golden screens, in each colour scheme")
)

// states each bring the UI to one of its main screens.
var states = map[string]func(*rig){
	"welcome": func(*rig) {},
	"working": func(r *rig) { r.emit(busyTurn()); r.see("working") },
	"finished": func(r *rig) {
		r.emit(wholeTurn())
		r.see("checks passed")
	},
	"edit": func(r *rig) { r.emit(lookedAround(), wantsEdit("c3")); r.ready() },
	"hunks": func(r *rig) {
		r.emit(lookedAround(), wantsEdit("c3"))
		r.ready()
		r.press("hy")
		r.see("hunk 2 of 2")
	},
	"preview": func(r *rig) {
		r.emit(lookedAround(), wantsCommand("c3", "gofmt -l -w . && echo done"))
		r.ready()
		r.emit(events{{Type: event.Previewed, Call: "c3", Status: event.OK, Blocks: []event.Block{{Kind: event.TerminalBlock, Text: "fields.go\ndone\n"}, tabsDiff()}}})
	},
	"trace": func(r *rig) {
		r.emit(wholeTurn())
		r.see("checks passed")
		r.press(tab, up)
	},
	"inspector": func(r *rig) {
		r.emit(wholeTurn())
		r.see("checks passed")
		r.press(tab, up, up, up, enter)
	},
	"commands": func(r *rig) { r.press("/"); r.see("/undo") },
	"help":     func(r *rig) { r.press("?") },
	"context": func(r *rig) {
		r.report(event.ContextQuery, event.Report{Blocks: []event.Block{{Kind: event.ChartBlock, Total: 32768, Bars: []event.Bar{
			{Label: "system prompt", Value: 1300}, {Label: "messages", Value: 4200}, {Label: "tool results", Value: 12800},
		}}}})
		r.emit(lookedAround(), ends(event.StepLimit, "Stopped after 3 steps."))
		r.see("Stopped after")
		r.press("/context", enter)
	},
	"permissions": func(r *rig) {
		r.report(event.RulesQuery, event.Report{Items: []event.Item{
			{Group: "deny", Value: "read(secrets/**)", Detail: ".pincer/config.toml"}, {Group: "allow", Value: "shell(go test *)", Detail: "session"},
		}})
		r.press("/permissions", enter)
	},
}

func TestGoldenScreens(t *testing.T) {
	looks := map[string]setup{"dark": {}}
	if *pictures != "" {
		looks["light"], looks["plain"] = setup{light: true}, setup{env: []string{"NO_COLOR=1"}}
	}
	for state, reach := range states {
		for look, s := range looks {
			for _, size := range [][2]int{{80, 24}, {160, 48}} {
				name := fmt.Sprintf("%s-%dx%d", state, size[0], size[1])
				s := setup{width: size[0], height: size[1], light: s.light, env: s.env}
				t.Run(name+"-"+look, func(t *testing.T) {
					t.Parallel()
					r := startWith(t, s)
					reach(r)
					r.matches(filepath.Join("testdata", name+".txt"), look == "dark")
					if *pictures != "" {
						r.screen.Settle() // the colours come after the text
						r.must(os.WriteFile(filepath.Join(*pictures, name+"-"+look+".svg"), []byte(r.screen.SVG()), 0o600))
					}
				})
			}
		}
	}
}

func (r *rig) matches(path string, rewrite bool) {
	r.t.Helper()
	if *update {
		if r.screen.Settle(); rewrite {
			r.must(os.WriteFile(path, []byte(r.screen.Text()), 0o644))
		}
		return
	}
	want, err := os.ReadFile(path)
	r.must(err)
	if err := r.screen.Until(func(text string) bool { return text == string(want) }); err != nil {
		r.t.Fatalf("%v\nwant (go test ./ui -update rewrites it):\n%s", err, want)
	}
}
