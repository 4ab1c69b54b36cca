package show

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxwave/fluxwave/internal/order"
	"github.com/fluxwave/fluxwave/internal/rollout"
	"github.com/fluxwave/fluxwave/internal/terminal"
)

// Success sums up a rollout that ended well, or a scope that needed none.
func Success(t *terminal.Terminal, s *rollout.Standing, timeline *rollout.Timeline) []terminal.Line {
	var lines []terminal.Line
	for _, r := range s.Excused {
		lines = append(lines, Warning(t, "not waited for, as it is optional: "+r.Sentence())...)
	}
	text := fmt.Sprintf("%d of %s current.", countCurrent(s.Releases), count(len(s.Releases), "release"))
	if start, end := timeline.Bounds(); timeline.Began() {
		text = fmt.Sprintf("The rollout took %s. %s", seconds(end.Sub(start)), text)
	}
	return append(lines, t.Wrap(nil, terminal.Green.Of(text))...)
}

// Obstacles says why a scope isn't current, with one line for each root cause.
func Obstacles(s *rollout.Standing) string {
	const most = 5
	results := s.Blocked
	var lines []string
	if len(results) == 0 {
		results = slices.DeleteFunc(slices.Clone(s.Releases), func(r order.Result) bool { return !s.Moving(r) })
		for _, lag := range s.Lags {
			lines = append(lines, lag.Sentence())
		}
	}
	told := map[order.Key]bool{}
	for _, r := range results {
		if c := r.Cause; !told[c.Release] {
			told[c.Release] = true
			lines = append(lines, c.Sentence(c.Release, c.Group)+"\n    "+c.Cure())
		}
	}
	if len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	head := fmt.Sprintf("%d of %s current", countCurrent(s.Releases), count(len(s.Releases), "release"))
	return strings.Join(slices.Concat([]string{head}, lines, s.Notes), "\n  ")
}
