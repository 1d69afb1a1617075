package agent

import (
	"context"
	"fmt"
	"slices"

	"pincer/agent/compact"
	"pincer/agent/event"
	"pincer/agent/model"
	"pincer/agent/prompt"
	"pincer/agent/session"
)

// Query implements event.Client.
func (s *Session) Query(ctx context.Context, q event.Query) (report event.Report, err error) {
	switch q.Type {
	case event.FilesQuery:
		return s.Files.Complete(ctx, q.Text)
	case event.CommandsQuery:
		report.Items = slices.Concat(s.Library.Commands(), s.Servers.Prompts())
	case event.ModelsQuery:
		var names []string
		names, err = s.status.client("").Models(ctx)
		for _, name := range names {
			report.Items = append(report.Items, event.Item{Value: name})
		}
	case event.RulesQuery:
		for _, rule := range s.Guard.Policy().Rules() {
			report.Items = append(report.Items, event.Item{Value: rule.Text, Group: rule.List, Detail: rule.Source})
		}
	case event.DiffQuery:
		report.Blocks, err = s.Checkpoints.Diff(timelineOf(s.Log.Events()).all)
	case event.UndoQuery, event.RedoQuery, event.RewindQuery:
		return s.changes.preview(event.CommandType(q.Type), q.Ref)
	case event.ProposalQuery:
		report.Text, err = s.approvals.proposal(q.Call)
	case event.MemoryQuery:
		report.Text = s.MemoryPath
	case event.ServersQuery:
		report.Blocks = s.Servers.Status()
	default:
		return Recorded{s.Log, s.status.client}.Query(ctx, q)
	}
	return report, err
}

// Recorded answers the queries that need only a transcript, as in a replay.
type Recorded struct {
	Log *session.Log
	// Client encodes requests for the named model. It sends none.
	Client func(name string) *model.Client
}

// Query is as event.Client's.
func (r Recorded) Query(_ context.Context, q event.Query) (report event.Report, err error) {
	switch q.Type {
	case event.OutputQuery:
		report.Text, err = r.Log.Output(q.Call)
	case event.RequestQuery:
		report.Text, err = r.request(q.Ref)
	case event.ContextQuery:
		report.Blocks = r.context()
	default:
		err = fmt.Errorf("the query %q cannot be answered here", q.Type)
	}
	return report, err
}

// request rebuilds a past request from the events before it.
func (r Recorded) request(seq int64) (string, error) {
	events := r.Log.Events()
	at, err := indexOf(events, seq)
	if err != nil {
		return "", err
	}
	history := prompt.NewHistory(events[at].Parent).Update(events[:at])
	request := history.Request()
	if events[at].Origin == event.Automatic {
		request = compact.Closing(history)
	}
	request.CacheKey = r.Log.Info().ID
	body, err := r.Client(events[at].Target).Body(request)
	return string(body), err
}

func (r Recorded) context() []event.Block {
	events := r.Log.Events()
	history := prompt.NewHistory("").Update(events)
	chart := event.Block{Kind: event.ChartBlock, Bars: history.Parts()}
	chart.Title = fmt.Sprintf("About %d tokens; the server has not told its window", history.Tokens())
	for _, e := range slices.Backward(events) {
		if e.Type == event.Configured {
			chart.Total = float64(e.Config.Window)
			break
		}
	}
	if chart.Total > 0 {
		chart.Title = fmt.Sprintf("About %d of %.0f tokens", history.Tokens(), chart.Total)
	}
	return []event.Block{chart}
}
