package files

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"pincer/agent/event"
)

const maxCompletions = 50

// How well a name fits a query, best first.
const (
	startsPath = iota
	startsBase
	inBase
	inPath
	scatteredInBase
	scatteredInPath
	unfit
)

type completion struct {
	fit  int
	path string
}

func compareCompletions(a, b completion) int {
	if order := cmp.Or(a.fit-b.fit, len(a.path)-len(b.path)); order != 0 {
		return order
	}
	return strings.Compare(a.path, b.path)
}

// Complete returns the paths that have the query's characters in order, best
// first. A folder's path ends in a slash.
func (f *Files) Complete(ctx context.Context, query string) (event.Report, error) {
	names, unfinished := f.names(ctx)
	best := rank(names, strings.ToLower(strings.TrimPrefix(query, "./")))
	items := make([]event.Item, len(best))
	for i, c := range best {
		items[i].Value = c.path
	}
	return event.Report{Items: items, Unfinished: unfinished}, ctx.Err()
}

func rank(names []name, query string) []completion {
	letters := lettersOf(query)
	best := make([]completion, 0, maxCompletions+1)
	worst := completion{fit: unfit}
	for i := range names {
		n := &names[i]
		if n.letters&letters != letters {
			continue
		}
		c := completion{n.fit(query, worst.fit), n.path}
		if c.fit == unfit || compareCompletions(c, worst) > 0 {
			continue
		}
		at, _ := slices.BinarySearchFunc(best, c, compareCompletions)
		if best = slices.Insert(best, at, c); len(best) > maxCompletions {
			best, worst = best[:maxCompletions], best[maxCompletions-1]
		}
	}
	return best
}

// fit does not look for ways of fitting that are worse than needed.
func (n *name) fit(query string, needed int) int {
	base := n.lower[n.base:]
	switch {
	case strings.HasPrefix(n.lower, query) && len(query) >= int(n.base):
		return startsPath
	case strings.HasPrefix(base, query):
		return startsBase
	case needed < inBase || !scattered(n.lower, query):
		return unfit
	case strings.Contains(base, query):
		return inBase
	case strings.Contains(n.lower, query):
		return inPath
	case scattered(base, query):
		return scatteredInBase
	}
	return scatteredInPath
}

func scattered(s, query string) bool {
	at := 0
	for i := 0; i < len(s) && at < len(query); i++ {
		if s[i] == query[at] {
			at++
		}
	}
	return at == len(query)
}
