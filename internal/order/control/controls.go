// Package control says whether the controls are open for a release's change or a Kustomization's pass, and if not, why and until when.
package control

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// Status is how a release's approval, freezes and windows stand. The zero value is open.
type Status struct {
	// Closed has a cause for each control that keeps a change back, in the order in which they are told.
	Closed []*model.Cause
	// ChangesAt is when time alone will next open or close one.
	ChangesAt time.Time
	// OpenedAt is when an approval or the end of a freeze let the held change go on for good,
	// and ReopenedAt when a window last did for a while. Timeouts count from then.
	OpenedAt, ReopenedAt time.Time
	// halfOpening is half of the present opening, if the held change has waited in an earlier one too.
	halfOpening time.Duration
	// NeverOpen is set if the release's own windows never meet its Namespace's.
	NeverOpen *model.Cause
}

// AllowsRetries is false outside a release's windows and during a freeze. A fresh attempt needs no approval.
func (s *Status) AllowsRetries() bool {
	return !slices.ContainsFunc(s.Closed, func(c *model.Cause) bool { return c.Reason != model.ReasonAwaitingApproval })
}

// Fit cuts a timeout to half of the opening, from a change's second opening on. A timeout begins
// anew with each opening, so one that is longer than the window would never run out.
func (s *Status) Fit(timeout time.Duration) time.Duration {
	return min(timeout, cmp.Or(s.halfOpening, timeout))
}

// Moment judges controls at one time. It remembers the openings that many releases share.
type Moment struct {
	now      time.Time
	openings map[openingQuery]time.Time
}

// At returns the moment.
func At(now time.Time) *Moment { return &Moment{now, map[openingQuery]time.Time{}} }

// Applies reports whether a release or its Namespace has any control.
func Applies(r *graph.Release) bool {
	return r.IsManaged() && (r.Home.Controls.Any() || r.Controls.Any())
}

// Status returns how a release's controls stand.
func (m *Moment) Status(r *graph.Release) (s Status) {
	if r.IsManaged() && r.Hold != nil {
		s.OpenedAt = m.openedAt(r)
	}
	if !Applies(r) || r.Grant != nil && r.Grant.Skip {
		return s
	}
	frozen, outside := m.frozen(r), m.outsideWindow(r)
	s.Closed = slices.DeleteFunc([]*model.Cause{invalid(r), unapproved(r), frozen, outside}, func(c *model.Cause) bool { return c == nil })
	for _, cause := range s.Closed {
		s.ChangesAt = model.Soonest(m.now, s.ChangesAt, cause.Until)
	}
	outer, inner := r.Home.Controls.Windows, r.Controls.Windows
	var closing time.Time
	if outside == nil {
		closing = model.Soonest(m.now, closesAt(outer, m.now), closesAt(inner, m.now))
	}
	// A lift that is still being tried must not go on past the closing.
	s.ChangesAt = model.Soonest(m.now, s.ChangesAt, closing)
	if r.Hold != nil {
		again := false
		for _, w := range []*model.Windows{outer, inner} {
			if since := openSince(w, m.now, r.Hold.Since()); !since.IsZero() {
				s.ReopenedAt = model.Latest(s.ReopenedAt, since)
				again = again || firstOpening(w, model.Latest(r.Hold.Since(), s.OpenedAt)).Before(since)
			}
		}
		if again && outside == nil {
			s.halfOpening = closing.Sub(s.ReopenedAt) / 2
		}
	}
	if m.commonOpening(outer, inner, m.now).IsZero() {
		s.NeverOpen = r.Because(model.ReasonNoCommonWindow, model.NamespaceRef(r.Namespace))
		// The search is bounded, and sees further from the next opening.
		s.ChangesAt = model.Soonest(m.now, s.ChangesAt, newWalk(outer, inner).step(m.now))
	}
	return s
}

// closedBy returns a cause, and the controls that it is about, if something is true of the
// Namespace's or of the release's own. The Namespace comes first, since the author can't loosen that.
func closedBy(r *graph.Release, reason model.Reason, closes func(model.Controls) bool) (*model.Cause, model.Controls) {
	switch {
	case closes(r.Home.Controls):
		return r.Because(reason, model.NamespaceRef(r.Namespace)), r.Home.Controls
	case closes(r.Controls):
		return r.Because(reason, model.Ref{}), r.Controls
	default:
		return nil, model.Controls{}
	}
}

func invalid(r *graph.Release) *model.Cause {
	cause, c := closedBy(r, model.ReasonInvalidControl, func(c model.Controls) bool { return c.Invalid != "" })
	if cause != nil {
		cause.Message = c.Invalid
	}
	return cause
}

// NeedsApproval reports whether a release's change takes somebody's yes, given or not.
func NeedsApproval(r *graph.Release) bool {
	destructive := len(r.Uninstalls()) > 0
	return r.Home.Controls.AsksApproval(destructive) || r.Controls.AsksApproval(destructive)
}

func unapproved(r *graph.Release) *model.Cause {
	uninstalls := r.Uninstalls()
	if r.IsApproved() || r.Grant != nil && (len(uninstalls) == 0 || !r.Grant.KeepsData) {
		return nil
	}
	cause, _ := closedBy(r, model.ReasonAwaitingApproval, func(c model.Controls) bool { return c.AsksApproval(len(uninstalls) > 0) })
	if cause != nil {
		cause.Detail = strings.Join(uninstalls, ", ")
	}
	return cause
}

// frozen names, of two freezes, the one that ends last.
func (m *Moment) frozen(r *graph.Release) *model.Cause {
	end, endless := freezeEnd(r)
	if !endless && !end.After(m.now) {
		return nil
	}
	cause, c := closedBy(r, model.ReasonFrozen, func(c model.Controls) bool { return c.Frozen && c.FrozenUntil.Equal(end) })
	cause.Until, cause.Message = end, c.FreezeReason
	return cause
}

// freezeEnd is zero if the release has no freeze, or one with no end.
func freezeEnd(r *graph.Release) (end time.Time, endless bool) {
	for _, c := range []model.Controls{r.Home.Controls, r.Controls} {
		if c.Frozen && c.FrozenUntil.IsZero() {
			return time.Time{}, true
		}
		end = model.Latest(end, c.FrozenUntil)
	}
	return end, false
}

// outsideWindow is nil while the Namespace's windows and the release's own are both open.
func (m *Moment) outsideWindow(r *graph.Release) *model.Cause {
	cause, c := closedBy(r, model.ReasonOutsideWindow, func(c model.Controls) bool { return !isOpen(c.Windows, m.now) })
	if cause == nil {
		return nil
	}
	thaw, _ := freezeEnd(r)
	cause.Detail, cause.Until = c.Windows.String(), m.commonOpening(r.Home.Controls.Windows, r.Controls.Windows, model.Latest(m.now, thaw))
	if cause.Until.IsZero() {
		cause.Reason, cause.Object = model.ReasonNoCommonWindow, model.NamespaceRef(r.Namespace)
	}
	return cause
}

// openedAt also counts the removal of a control.
func (m *Moment) openedAt(r *graph.Release) time.Time {
	at := model.Latest(r.Home.ControlsSeen, r.ControlsSeen)
	if r.IsApproved() {
		at = model.Latest(at, r.Approval.At)
	}
	if r.Grant != nil {
		at = model.Latest(at, r.Grant.At)
	}
	for _, thaw := range []time.Time{r.Home.Controls.FrozenUntil, r.Controls.FrozenUntil} {
		if !thaw.After(m.now) {
			at = model.Latest(at, thaw)
		}
	}
	return model.Plausible(at, m.now)
}
