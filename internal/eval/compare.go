package eval

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	shuffles = 10_000
	// noiseLevel is the chance at or above which a difference is put down to noise.
	noiseLevel = 0.05
)

// Comparison sets a result beside an earlier one, on the tasks that both ran.
type Comparison struct {
	Tasks       int          `json:"tasks"`
	Differences []Difference `json:"differences"`
	// Gained and Lost name the tasks that pass more often, and less.
	Gained []string `json:"gained,omitempty"`
	Lost   []string `json:"lost,omitempty"`
}

// Difference is the change in one figure.
type Difference struct {
	Figure string  `json:"figure"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// P is the chance of a difference this large between two equal agents.
	P float64 `json:"p"`
	// Verdict is "better", "worse" or "within noise".
	Verdict string `json:"verdict"`

	figure figure
}

// pair is the runs of one task in two results.
type pair struct{ before, after []Run }

// Compare says how after differs from before.
func Compare(before, after Result) (*Comparison, error) {
	pairs := pairUp(before.Runs, after.Runs)
	if len(pairs) == 0 {
		return nil, errors.New("the two results have no task in common")
	}
	c := &Comparison{Tasks: len(pairs)}
	for _, p := range pairs {
		switch was, is := completion().of(p.before), completion().of(p.after); {
		case is > was:
			c.Gained = append(c.Gained, p.after[0].Task)
		case is < was:
			c.Lost = append(c.Lost, p.after[0].Task)
		}
	}
	for _, f := range figures() {
		d := Difference{Figure: f.name, Verdict: "within noise", figure: f}
		if d.Before, d.After = f.sides(pairs); math.IsNaN(d.After - d.Before) {
			continue
		}
		if d.P = f.chance(pairs); d.P < noiseLevel && d.After != d.Before {
			d.Verdict = "worse"
			if (d.After < d.Before) == f.falls {
				d.Verdict = "better"
			}
		}
		c.Differences = append(c.Differences, d)
	}
	return c, nil
}

// pairUp groups runs by task, leaving out tasks that changed or that one side lacks.
func pairUp(before, after []Run) []pair {
	var pairs []pair
	at := map[[2]string]int{}
	for _, run := range after {
		key := [2]string{run.Task, run.Digest}
		if _, seen := at[key]; !seen {
			at[key] = len(pairs)
			pairs = append(pairs, pair{})
		}
		pairs[at[key]].after = append(pairs[at[key]].after, run)
	}
	for _, run := range before {
		if i, shared := at[[2]string{run.Task, run.Digest}]; shared {
			pairs[i].before = append(pairs[i].before, run)
		}
	}
	return slices.DeleteFunc(pairs, func(p pair) bool { return len(p.before) == 0 })
}

func (f figure) sides(pairs []pair) (before, after float64) {
	var sums [2]struct{ parts, wholes float64 }
	for _, p := range pairs {
		for side, runs := range [2][]Run{p.before, p.after} {
			// Each task weighs the same on both sides, however often it ran.
			for _, run := range runs {
				part, whole := f.terms(run)
				sums[side].parts += float64(part) / float64(len(runs))
				sums[side].wholes += float64(whole) / float64(len(runs))
			}
		}
	}
	return sums[0].parts / sums[0].wholes, sums[1].parts / sums[1].wholes
}

// chance is a two-sided permutation test. If the agents were equal, it would
// not matter which side each run of a task fell on; so deal them out afresh,
// and count how often the gap is as wide as the real one.
func (f figure) chance(pairs []pair) float64 {
	before, after := f.sides(pairs)
	gap := math.Abs(after-before) - 1e-9
	decks, dealt := make([][]Run, len(pairs)), make([]pair, len(pairs))
	for i, p := range pairs {
		decks[i] = slices.Concat(p.before, p.after)
		dealt[i] = pair{decks[i][:len(p.before)], decks[i][len(p.before):]}
	}
	random := rand.New(rand.NewPCG(1, 1))
	asWide := 0
	for range shuffles {
		for _, deck := range decks {
			random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		if before, after := f.sides(dealt); math.IsNaN(after-before) || math.Abs(after-before) >= gap {
			asWide++
		}
	}
	return float64(asWide+1) / (shuffles + 1)
}
