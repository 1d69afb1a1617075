package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"pincer/agent/event"
)

// Tokens is a count in four characters or so, as in "812" or "1.9k".
func Tokens(n int) string {
	switch {
	case n < 1000:
		return strconv.Itoa(n)
	case n < 9950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	case n < 999_500:
		return fmt.Sprintf("%.0fk", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1fM", float64(n)/1e6)
}

// Duration is as precise as is worth reading, as in "12ms" or "2m05s".
func Duration(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1ms"
	case d < 100*time.Millisecond:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return fmt.Sprintf("%dm%02ds", int(d.Minutes()), int(d.Seconds())%60)
}

// Dollars keeps a small cost from looking like none.
func Dollars(cost float64) string {
	if cost > 0 && cost < 0.01 {
		return fmt.Sprintf("$%.4f", max(cost, 0.0001))
	}
	return fmt.Sprintf("$%.2f", cost)
}

// Dots joins the parts that are not empty.
func Dots(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), " · ")
}

// Glyph shows a status by shape as well as colour. No status means running.
func (t *Theme) Glyph(status event.Status) string {
	switch status {
	case "":
		return t.Accent.Paint("●")
	case event.OK:
		return t.Good.Paint("✓")
	case event.Denied:
		return t.Warn.Paint("⊘")
	case event.Cancelled:
		return t.Dim.Paint("–")
	}
	return t.Bad.Paint("✗")
}

// Check words the state of the project's check.
func Check(state event.CheckState) (string, Ink) {
	switch state {
	case event.CheckPassed:
		return "checks passed", Good
	case event.CheckFailed:
		return "checks failed", Bad
	case event.CheckStale:
		return "checks not run since last edit", Warn
	}
	return "", Plain
}

// LineCount words the length of a text, as in "3 lines".
func LineCount(text string) string {
	return Count(strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1, "line")
}
