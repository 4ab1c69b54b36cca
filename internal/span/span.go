// Package span times a set of releases, such as a wave or a group, from decision to decision.
package span

import (
	"iter"
	"time"

	"github.com/fluxwave/fluxwave/internal/order"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// Span lasts until all its releases are current.
type Span struct {
	// Paused is how long all that was left of it waited for a control.
	Paused time.Duration
	// Deployed has when each release became current, if Helm acted on it.
	Deployed map[model.Key]time.Time

	// end is when its last release so far became current, and pausedAt when the present pause began.
	start, end, pausedAt time.Time
	// pending holds the releases that aren't current yet, each with the Helm revision that it joined at.
	pending map[model.Key]int
	// failed is true once one of them has been stopped. The span then has no duration.
	failed bool
}

// Set is the open spans.
type Set[K comparable] map[K]*Span

// Join adds a release. After a failure, a newcomer starts a span of its own: the fix is another rollout.
func (s Set[K]) Join(at K, r *order.Result) *Span {
	open := s[at]
	if open != nil {
		if _, joined := open.pending[r.Key]; joined {
			return open
		}
	}
	if open == nil || open.failed {
		open = &Span{pending: map[model.Key]int{}, Deployed: map[model.Key]time.Time{}}
		s[at] = open
	}
	open.pending[r.Key] = r.Revision
	return open
}

// Begin starts the clock, unless it runs or the time is zero.
func (s *Span) Begin(at time.Time) {
	if s.start.IsZero() {
		s.start = at
	}
}

// Took leaves out the pauses.
func (s *Span) Took() time.Duration { return s.end.Sub(s.start) - s.Paused }

// Advance updates the spans from their releases' results, and reports each that
// has ended. A span whose last release was deleted or suspended didn't end.
func (s Set[K]) Advance(results map[model.Key]*order.Result, expected func(K) bool, now time.Time, ended func(K, *Span)) {
	for at, open := range s {
		if open.advance(results, now); len(open.pending) == 0 && !expected(at) {
			delete(s, at)
			if !open.failed && !open.end.IsZero() && !open.start.IsZero() {
				ended(at, open)
			}
		}
	}
}

func (s *Span) advance(results map[model.Key]*order.Result, now time.Time) {
	if len(s.pending) > 0 {
		s.end = time.Time{}
	}
	if !s.pausedAt.IsZero() {
		s.Paused, s.pausedAt = s.Paused+now.Sub(s.pausedAt), time.Time{}
	}
	moving := false
	for key, revision := range s.pending {
		switch r := results[key]; {
		case r == nil, !r.Managed && !r.OnlyObserved, r.Deleting, r.State == order.StateSuspended:
			delete(s.pending, key)
		case r.State == order.StateCurrent, r.State == order.StateFailed && r.Optional:
			if s.end = now; r.State == order.StateCurrent && r.Revision != revision {
				s.Deployed[key] = now
			}
			delete(s.pending, key)
		case r.Cause.Lasting():
			s.failed = true
			delete(s.pending, key)
		case r.Cause.IsControl(), len(r.Awaited) > 0:
		default:
			if moving = true; r.Managed && r.State != order.StateHeld {
				s.Begin(now)
			}
		}
	}
	if !moving && len(s.pending) > 0 && !s.start.IsZero() {
		s.pausedAt = now
	}
}

// Index returns a decision's results by release.
func Index(d *order.Decision) map[model.Key]*order.Result {
	results := make(map[model.Key]*order.Result, len(d.Results))
	for i := range d.Results {
		results[d.Results[i].Key] = &d.Results[i]
	}
	return results
}

// Place is where in its group a release stands: in its wave, or else at its step.
type Place struct {
	Group model.Group
	Wave  model.Wave
	Step  int
}

// PlaceOf returns a release's.
func PlaceOf(r *order.Result) Place { return Place{r.Group, r.Wave, r.Step} }

// Expected yields the places to which a Kustomization may yet bring a change.
// Kustomizations that depend on each other deliver one commit level by level.
func Expected(d *order.Decision) iter.Seq[Place] {
	return func(yield func(Place) bool) {
		for i := range d.Results {
			if r := &d.Results[i]; r.Expecting && !yield(PlaceOf(r)) {
				return
			}
		}
		for i := range d.Kustomizations {
			if k := &d.Kustomizations[i]; k.Applying && !k.HasInventory && !yield(Place{Group: k.Group, Step: k.ReleaseStep}) {
				return
			}
		}
	}
}
