// Package status folds events into the status line and the word on what the
// agent is doing.
package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"pincer/agent/event"
	"pincer/ui/keys"
	"pincer/ui/render"
)

// State is the session at a glance.
type State struct {
	Config  event.Config
	Running bool
	// Resumable says that the last turn stopped short and can go on.
	Resumable bool

	// unanswered says that the model has been given work and has not finished it.
	unanswered bool

	started time.Time
	retry   event.Event
	check   event.CheckState
	context int
	speed   float64
	total   event.Usage
	cost    float64
	// priced and unpriced count the requests with and without a known cost.
	priced, unpriced int
}

// Apply folds in one event.
func (s *State) Apply(e *event.Event) {
	switch {
	case e.Reply != nil:
		s.spend(e.Reply.Usage)
	case e.Compaction != nil:
		s.spend(e.Compaction.Usage)
	}
	if e.Parent != "" {
		return
	}
	switch e.Type {
	case event.Configured:
		s.Config = *cmp.Or(e.Config, &s.Config)
	case event.TurnStarted:
		s.Running, s.Resumable, s.started = true, false, e.Time
	case event.TurnEnded:
		s.Running, s.retry, s.unanswered = false, event.Event{}, s.unanswered && e.Reason != event.Done
		s.Resumable = s.unanswered && (e.Reason == event.StepLimit || e.Reason == event.Failed)
	case event.UserMessage:
		s.unanswered = true
	case event.Rewound:
		s.Resumable = false
	case event.ModelStarted, event.Compacted:
		s.context = cmp.Or(e.Context, s.context)
	case event.Retrying:
		s.retry = *e
	case event.ModelFinished:
		s.retry = event.Event{}
		if e.Reply != nil {
			s.context = cmp.Or(e.Reply.Usage.Input+e.Reply.Usage.Output, s.context)
			s.speed = cmp.Or(Speed(e.Reply.Usage, e.Duration), s.speed)
		}
	case event.Checked:
		s.check = e.Check
	}
}

func (s *State) spend(usage event.Usage) {
	s.total.Input += usage.Input
	s.total.Cached += usage.Cached
	s.total.Output += usage.Output
	s.total.Estimated = s.total.Estimated || usage.Estimated
	if usage.Cost != nil {
		s.cost += *usage.Cost
		s.priced++
	} else if usage.Input+usage.Output > 0 {
		s.unpriced++
	}
}

// shortestTimed is the least streaming time from which a speed means anything.
const shortestTimed = 50 * time.Millisecond

// Speed is a reply's tokens a second, or zero if that cannot be told.
func Speed(usage event.Usage, took time.Duration) float64 {
	if took -= usage.FirstToken; took >= shortestTimed {
		return float64(usage.Output) / took.Seconds()
	}
	return 0
}

// Rate words a speed.
func Rate(speed float64) string {
	if speed <= 0 {
		return ""
	}
	return fmt.Sprintf("%.0f tok/s", max(speed, 1))
}

// Input words the tokens sent, as in "1.1k in (74% cached)".
func Input(usage event.Usage) string {
	text := render.Tokens(usage.Input) + " in"
	if usage.Estimated {
		text = "~" + text
	}
	if usage.Cached > 0 && usage.Input > 0 {
		text += fmt.Sprintf(" (%d%% cached)", 100*usage.Cached/usage.Input)
	}
	return text
}

// Usage words the session's tokens; it is empty before the first reply.
func (s *State) Usage() string {
	if s.total.Input+s.total.Output == 0 {
		return ""
	}
	return render.Dots(Input(s.total), render.Tokens(s.total.Output)+" out")
}

// Cost never passes off an unknown price as zero.
func (s *State) Cost() string {
	switch {
	case s.priced == 0 && s.unpriced == 0:
		return ""
	case s.priced == 0:
		return "cost unknown"
	case s.unpriced > 0:
		return render.Dollars(s.cost) + " + unknown"
	}
	return render.Dollars(s.cost)
}

// Activity says what a running turn is doing.
func (s *State) Activity(theme *render.Theme, now time.Time) string {
	if !s.Running {
		return ""
	}
	stop := "  " + theme.Hints(keys.Back.Key(), "interrupt")
	if wait := s.retry.Time.Add(s.retry.Duration).Sub(now); wait > 0 {
		return theme.Warn.Paint("retrying in "+(wait+time.Second-1).Truncate(time.Second).String()) + stop
	}
	text := theme.Accent.Paint("● working")
	if took := now.Sub(s.started).Truncate(time.Second); took > 0 && !s.started.IsZero() {
		text += " " + theme.Dim.Paint(took.String())
	}
	return text + stop
}

// segment is one item of the line. Those of higher rank give way first.
type segment struct {
	text  string
	style render.Style
	rank  int
}

// View is the status line.
func (s *State) View(look render.Look) string {
	segments := slices.DeleteFunc(s.segments(look), func(g segment) bool { return g.text == "" })
	for {
		painted := make([]string, len(segments))
		least := 0
		for i, g := range segments {
			if painted[i] = g.style.Paint(g.text); g.rank > segments[least].rank {
				least = i
			}
		}
		line := " " + strings.Join(painted, look.Border.Paint(" · "))
		if look.Cells(line) <= look.Width || len(segments) == 1 {
			return look.Fit(line)
		}
		segments = slices.Delete(segments, least, least+1)
	}
}

func (s *State) segments(look render.Look) []segment {
	help := segment{keys.Help.Key() + " help", look.Dim, 6}
	if s.Config.Mode == "" {
		return []segment{help}
	}
	sandbox := segment{"sandboxed", look.Dim, 7}
	if !s.Config.Sandboxed {
		sandbox = segment{"not sandboxed", look.Warn, 1}
	}
	mode := map[event.Mode]render.Style{event.Plan: look.Good, event.Ask: look.Accent, event.Auto: look.Warn}[s.Config.Mode]
	model := strings.TrimSpace(render.Line(s.Config.Model + " " + s.Config.Effort))
	if room := look.Narrower(look.Width / 2); look.Cells(model) > room.Width {
		model = room.Fit(model)
	}
	check, ink := render.Check(s.check)
	return []segment{
		{model, "", 0}, {render.Line(string(s.Config.Mode)), mode + render.Bold, 2}, sandbox, s.contextUse(look),
		{s.Usage(), look.Dim, 8}, {Rate(s.speed), look.Dim, 9}, {s.Cost(), look.Dim, 5}, {check, ink(look.Theme), 3}, help,
	}
}

const nearlyFull = 80

func (s *State) contextUse(look render.Look) segment {
	switch {
	case s.context == 0:
		return segment{}
	case s.Config.Window == 0:
		return segment{"context " + render.Tokens(s.context), look.Dim, 4}
	}
	percent, style := max(100*s.context/s.Config.Window, 1), look.Dim
	if percent >= nearlyFull {
		style = look.Warn
	}
	return segment{fmt.Sprintf("context %d%%", percent), style, 4}
}
