// Package prompt assembles what the model is sent. It is pure: the system
// prompt is a function of its inputs, and the history a function of the events.
package prompt

import (
	_ "embed"
	"fmt"
	"strings"

	"pincer/agent/event"
)

//go:embed system.txt
var conduct string

// lookFirst comes last because that is where a small model heeds it. Without
// it, one guesses what a file holds, or tells the user what to type.
const lookFirst = "You know only these names, not what the files hold. For any question or change about the project, " +
	"your first reply is a tool call with no other text, usually read_file or search. Go on calling tools until the job is done."

// Setting is all that a system prompt depends on.
type Setting struct {
	// Dir is named because a small model that wants an absolute path invents one otherwise.
	Dir, OS, Date string
	// Listing names the top of that folder.
	Listing string
	// Check is the project's check command, if it has one.
	Check string
	// SubAgent says that the answer goes to another agent. Role is its own brief.
	SubAgent bool
	Role     string
	// OnDemand and Skills are names with a line each.
	OnDemand, Skills []event.Item
	Instructions     []event.Attachment
	Memory           string
}

// System returns the system prompt. What changes least comes first, so that
// prompt caches are shared as widely as possible.
func System(s Setting) string {
	var text strings.Builder
	text.WriteString(conduct)
	list(&text, "Tools for special jobs:", s.OnDemand)
	list(&text, "Skills (when one fits the task, call skill with its name first):", s.Skills)
	if s.SubAgent {
		text.WriteString("\nYou are a sub-agent. Only your last reply reaches the agent that asked, so put all your findings in it.\n")
	}
	if s.Role != "" {
		fmt.Fprintf(&text, "\n%s\n", strings.TrimSpace(s.Role))
	}
	if len(s.Instructions) > 0 {
		fmt.Fprintf(&text, "\nFollow these instructions; later files outrank earlier ones, and the user outranks all.%s\n", attached(s.Instructions))
	}
	if memory := strings.TrimSpace(s.Memory); memory != "" {
		fmt.Fprintf(&text, "\nRemembered from earlier sessions:\n%s\n", memory)
	}
	if s.Check != "" {
		fmt.Fprintf(&text, "\nAfter you change files, `%s` runs by itself and any failure comes back to you.\n", s.Check)
	}
	fmt.Fprintf(&text, "\nToday is %s, on %s. The project's folder is %s; give paths relative to it.", s.Date, s.OS, s.Dir)
	if s.Listing != "" {
		fmt.Fprintf(&text, " At the start it held: %s\n\n%s", s.Listing, lookFirst)
	}
	return text.String()
}

func list(text *strings.Builder, heading string, items []event.Item) {
	if len(items) > 0 {
		fmt.Fprintf(text, "\n%s\n", heading)
	}
	for _, item := range items {
		fmt.Fprintf(text, "%s: %s\n", item.Value, item.Detail)
	}
}

// attached renders attachments to follow some other text.
func attached(attachments []event.Attachment) string {
	var text strings.Builder
	for _, a := range attachments {
		if a.Image != nil {
			fmt.Fprintf(&text, "\n\n<image name=%q/>", a.Name)
		} else {
			fmt.Fprintf(&text, "\n\n<attached name=%q>\n%s\n</attached>", a.Name, strings.TrimRight(a.Text, "\n"))
		}
	}
	return text.String()
}
