package control

import (
	"slices"
	"time"

	"github.com/fluxwave/fluxwave/internal/order/model"
)

const (
	// maxLookups bounds how often the search for a common opening asks a schedule.
	// It covers five years of two daily windows, and two months of 64.
	maxLookups = 4096
	// maxStretch bounds the walk back through openings that follow each other with no break.
	maxStretch = 128
)

// opening returns a window's first opening that hasn't closed by a time. It is in the window's zone.
func opening(w model.Window, t time.Time) time.Time {
	return w.Schedule.Next(t.Add(-w.Length).In(w.Zone))
}

// firstOpening is the earliest of all the windows' openings.
func firstOpening(w *model.Windows, t time.Time) (first time.Time) {
	for _, window := range w.All {
		if at := opening(window, t); !at.IsZero() && (first.IsZero() || at.Before(first)) {
			first = at
		}
	}
	return first
}

func isOpen(w *model.Windows, t time.Time) bool {
	if w == nil {
		return true
	}
	at := firstOpening(w, t)
	return !at.IsZero() && !at.After(t)
}

// closesAt is when the last of the windows that are open ends. Another may have opened by then.
func closesAt(w *model.Windows, t time.Time) (end time.Time) {
	if w == nil {
		return end
	}
	for _, window := range w.All {
		if at := opening(window, t); !at.IsZero() && !at.After(t) {
			end = model.Latest(end, at.Add(window.Length))
		}
	}
	return end
}

// openSince returns since when the windows have been open with no break. It is zero if
// they are closed, or have been open since before the limit.
func openSince(w *model.Windows, t, limit time.Time) time.Time {
	if w == nil || !isOpen(w, t) {
		return time.Time{}
	}
	latest := firstOpening(w, t)
	since := w.Stretch.Do(model.Search{From: latest}, func() time.Time { return stretchStart(w, latest) })
	if !since.After(limit) {
		return time.Time{}
	}
	return since
}

// stretchStart returns the last opening, up to a given one, before which all the windows were closed, or the zero time if none is in sight.
func stretchStart(w *model.Windows, at time.Time) time.Time {
	for range maxStretch {
		earlier := firstOpening(w, at.Add(-1))
		if !earlier.Before(at) {
			return at
		}
		at = earlier
	}
	return time.Time{}
}

type openingQuery struct {
	outer, inner string
	from         time.Time
}

// commonOpening returns the first time from then on at which both are open, or the zero time if none is in sight.
func (m *Moment) commonOpening(outer, inner *model.Windows, from time.Time) time.Time {
	if outer == nil && inner == nil {
		return from
	}
	query := openingQuery{outer.String(), inner.String(), from}
	at, known := m.openings[query]
	if !known {
		// JSON has no later year. Behind a freeze that lasts until then, any opening will do.
		if at = m.findCommonOpening(outer, inner, from); at.Year() > 9999 && from.After(m.now) {
			at = m.commonOpening(outer, inner, m.now)
		}
		m.openings[query] = at
	}
	return at
}

// findCommonOpening begins its search at the later of the two next openings.
// That stays the same from one decision to the next, so the result can be kept.
func (m *Moment) findCommonOpening(outer, inner *model.Windows, from time.Time) time.Time {
	start := newWalk(outer, inner).step(from)
	if outer == nil || inner == nil || start.IsZero() || start.Equal(from) {
		return start
	}
	memo := &inner.Meeting
	if from.After(m.now) {
		memo = &inner.MeetingAfterFreeze
	}
	return memo.Do(model.Search{With: outer.Text, From: start}, func() time.Time { return newWalk(outer, inner).toCommonOpening(start) })
}

// walk goes forward through sets of windows, and asks a schedule again only when its opening has closed.
type walk struct {
	sets []*model.Windows
	// openings has the last answer of each window of each set.
	openings [][]time.Time
	lookups  int
}

func newWalk(sets ...*model.Windows) *walk {
	w := &walk{sets: slices.DeleteFunc(sets, func(set *model.Windows) bool { return set == nil })}
	for _, set := range w.sets {
		w.openings = append(w.openings, make([]time.Time, len(set.All)))
	}
	return w
}

// step returns the time by which each set will have opened, if only for a while, or the zero time if one never does.
func (w *walk) step(from time.Time) time.Time {
	to := from
	for i, set := range w.sets {
		var first time.Time
		for j, window := range set.All {
			at := &w.openings[i][j]
			if !at.Add(window.Length).After(from) {
				*at = opening(window, from)
				w.lookups++
			}
			first = model.Soonest(time.Time{}, first, *at)
		}
		if first.IsZero() {
			return first
		}
		to = model.Latest(to, first)
	}
	return to
}

func (w *walk) toCommonOpening(t time.Time) time.Time {
	for w.lookups < maxLookups && !t.IsZero() {
		next := w.step(t)
		if next.Equal(t) {
			return t
		}
		t = next
	}
	return time.Time{}
}
