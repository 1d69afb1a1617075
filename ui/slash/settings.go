package slash

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"pincer/agent/event"
	"pincer/ui/render"
	"pincer/ui/sheet"
)

func (c *Commands) configure(model, effort string) {
	c.Desk.Send(event.Command{Type: event.Configure, Model: model, Effort: effort}, c.Desk.Report)
}

func current(is bool) string {
	if is {
		return "current"
	}
	return ""
}

func (c *Commands) model(arguments string) {
	if arguments != "" {
		c.configure(firstWord(arguments))
		return
	}
	picker := sheet.Pick(c.Desk, "Model")
	picker.Other = c.effort
	c.Desk.Query(event.Query{Type: event.ModelsQuery}, func(report event.Report, err error) {
		c.Desk.Report(err)
		now := c.State.Config.Model
		items := slices.DeleteFunc(report.Items, func(item event.Item) bool { return item.Value == now })
		var choices []sheet.Choice
		for _, item := range slices.Insert(items, 0, event.Item{Value: now, Detail: current(true)}) {
			choices = append(choices, sheet.Choice{Label: item.Value, Detail: item.Detail, Run: func() { c.effort(item.Value) }})
		}
		picker.Fill(choices, "")
	})
}

// effort switches to the model, and then offers to change how hard it thinks.
func (c *Commands) effort(model string) {
	c.configure(model, "")
	var choices []sheet.Choice
	now := cmp.Or(c.State.Config.Effort, "default")
	levels := slices.DeleteFunc([]string{"default", "none", "minimal", "low", "medium", "high"}, func(l string) bool { return l == now })
	for _, level := range slices.Insert(levels, 0, now) {
		choices = append(choices, sheet.Choice{Label: level, Detail: current(level == now), Run: func() { c.configure("", level) }})
	}
	sheet.Pick(c.Desk, "Reasoning effort for "+model, choices...).Other = func(level string) { c.configure("", level) }
}

const ruleForms = "TOOL, shell(go test *), read(GLOB), write(GLOB), net(HOST) or mcp__SERVER__*"

func (c *Commands) permissions(arguments string) {
	if arguments != "" {
		c.addRule(arguments)
		return
	}
	picker := sheet.Pick(c.Desk, "Permissions")
	picker.Intro.Doc = render.Prose(render.Dim, "Deny beats ask, and ask beats allow. Choose a rule to remove it.")
	c.Desk.Query(event.Query{Type: event.RulesQuery}, func(report event.Report, err error) {
		c.Desk.Report(err)
		choices := []sheet.Choice{{Label: "Add a rule…", Run: func() {
			sheet.Ask(c.Desk, "Add a rule", "Type allow, ask or deny, and then one of "+ruleForms+".", c.addRule)
		}}}
		for _, rule := range report.Items {
			label := rule.Group + render.Spaces(len("allow ")-len(rule.Group)) + rule.Value
			choices = append(choices, sheet.Choice{Label: label, Detail: rule.Detail, Run: func() { c.removeRule(rule) }})
		}
		picker.Fill(choices, "")
	})
}

func (c *Commands) addRule(text string) {
	list, rule := firstWord(text)
	if list = strings.ToLower(list); rule == "" || !slices.Contains([]string{"allow", "ask", "deny"}, list) {
		c.refuse("/permissions "+text, "A rule is allow, ask or deny, and then one of "+ruleForms+".")
		return
	}
	add := func(save bool) func() {
		return func() {
			c.Desk.Send(event.Command{Type: event.AddRule, List: list, Text: rule, Save: save}, func(err error) {
				if c.Desk.Say("Added: " + list + " " + rule); err != nil {
					c.refuse("/permissions "+text, err.Error())
				}
			})
		}
	}
	sheet.Pick(c.Desk, list+" "+rule,
		sheet.Choice{Label: "For this session", Run: add(false)},
		sheet.Choice{Label: "Save it for this folder", Run: add(true)})
}

func (c *Commands) removeRule(rule event.Item) {
	sheet.Page(c.Desk, "Remove this rule?", render.Facts(rule.Group, rule.Value, "from", rule.Detail)).Ask(func() {
		c.Desk.Send(event.Command{Type: event.RemoveRule, List: rule.Group, Text: rule.Value}, c.Desk.Report)
		c.permissions("")
	})
}

func (c *Commands) open(request event.Open, note string) {
	if !c.busy() {
		c.Desk.Open(request, func(err error) {
			c.Desk.Say(note)
			c.Desk.Report(err)
		})
	}
}

func (c *Commands) resume(id string) {
	if id != "" {
		c.open(event.Open{ID: id}, "")
		return
	}
	picker := sheet.Pick(c.Desk, "Resume a session")
	c.Desk.Sessions(func(sessions []event.Summary, err error) {
		c.Desk.Report(err)
		var choices []sheet.Choice
		for _, session := range sessions {
			choices = append(choices, sheet.Choice{
				Label:  cmp.Or(session.Prompt, "(no message)"),
				Detail: render.Dots(humanize.Time(session.Updated), session.ID),
				Run:    func() { c.resume(session.ID) },
			})
		}
		picker.Fill(choices, "This folder has no other session.")
	})
}

// CycleMode asks for the next mode. It counts from the last one asked for, so
// that two quick presses move two modes.
func (c *Commands) CycleMode() {
	modes := []event.Mode{event.Ask, event.Auto, event.Plan}
	mode := modes[(slices.Index(modes, cmp.Or(c.nextMode, c.State.Config.Mode))+1)%len(modes)]
	c.nextMode = mode
	c.Desk.Send(event.Command{Type: event.Configure, Mode: mode}, func(err error) {
		if c.Desk.Report(err); c.nextMode == mode {
			c.nextMode = ""
		}
		if err == nil {
			c.State.Config.Mode = mode
		}
	})
}
