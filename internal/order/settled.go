package order

import (
	"cmp"
	"time"

	"github.com/fluxwave/fluxwave/internal/order/delivery"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// arrival is how the changes to a set of releases arrive.
type arrival struct {
	// heldAt is when the last of them was newly held.
	heldAt time.Time
	// origin is where they all come from, unless scattered is true: then there are several, or one has more to apply.
	origin    delivery.Origin
	scattered bool
}

func (a *arrival) add(b arrival) {
	a.heldAt, a.scattered = model.Latest(a.heldAt, b.heldAt), a.scattered || b.scattered
	a.origin.From = cmp.Or(a.origin.From, b.origin.From)
	a.origin.FinishedAt = model.Latest(a.origin.FinishedAt, b.origin.FinishedAt)
	if b.origin.From.Kind != "" && b.origin.From != a.origin.From {
		a.scattered = true
	}
}

// ownArrival counts new values or a new chart from when they were stored. They
// are kept back in admission, and with them their writer's next change.
func (r *release) ownArrival() arrival {
	a := arrival{origin: r.deliverers.Origin(r.Release)}
	if a.scattered = a.origin.From.Kind == ""; r.IsHeld() {
		storedAt, _ := r.deliverers.StoredAt(r.Hold)
		if a.heldAt = model.Latest(r.Hold.Seen, storedAt); r.Hold.ChartOnly && r.Chart != nil {
			a.heldAt = model.Latest(a.heldAt, r.Chart.Revised)
		}
	}
	return a
}

// quietPeriod returns the latest hold that a release must let pass, and for how long.
func (h heldRelease) quietPeriod() (since time.Time, period time.Duration) {
	all := h.summary.arrival
	if !h.InheritsOnly {
		all.add(*h.groupArrival)
	}
	if all.scattered {
		return all.heldAt, h.QuietPeriod
	}
	// Nothing else delivers to these releases, and it has finished.
	return all.heldAt, min(h.QuietPeriod, max(all.origin.FinishedAt.Sub(all.heldAt), 0))
}

// quietEnd is when the changes that came with a held release's own have had time to arrive.
func (h heldRelease) quietEnd() time.Time {
	since, period := h.quietPeriod()
	return model.Latest(h.quietAt, since.Add(period))
}

// settleDeadline counts from when the release became clear: a Kustomization
// that waits for a slow predecessor is only as slow as that predecessor.
func (h heldRelease) settleDeadline() time.Time {
	return model.Latest(h.timedFrom(), h.currentAt).Add(h.controls.Fit(h.SettleTimeout))
}

// settled is met when the quiet period is over, and nothing that could change the
// release or a predecessor has yet to apply.
func (h heldRelease) settled() answer {
	end, deadline := h.quietEnd(), h.settleDeadline()
	switch w := h.unsettled; {
	case !h.reached(end) && (w == nil || !h.reached(deadline)):
		return answer{cause: h.Because(model.ReasonQuietPeriod, model.Ref{}), recheckAt: end, runsOutAt: deadline}
	case w == nil:
		return answer{}
	case w.Until.IsZero():
		return answer{cause: w.Cause, runsOutAt: deadline}
	case h.step == 0 && h.InheritsOnly && h.deliverers.ComesWhole(h.Release):
		// It has no order to lose, and its own Kustomization may keep the worker that the other needs.
		return answer{cause: w.Cause, runsOutAt: model.Earliest(deadline, w.Since.Add(h.QuietPeriod)), silent: true}
	default:
		return answer{cause: w.Cause, runsOutAt: model.Earliest(deadline, w.Until), silent: w.Silent}
	}
}
