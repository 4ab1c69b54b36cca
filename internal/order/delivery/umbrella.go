package delivery

import (
	"time"

	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// children is what shows of an umbrella's work in the releases that it delivers to.
// Helm doesn't say when it stops applying and starts waiting for what it applied, but a write among those does.
type children struct {
	// anyHeld is true if one is held, and anyUnstored if its values are in admission.
	anyHeld, anyUnstored bool
	// writtenAt is when the spec or the values of one were last seen written.
	writtenAt time.Time
}

func (t *Table) judgeUmbrellas() {
	of := map[*Deliverer]children{}
	for _, r := range t.graph.Releases {
		for _, d := range t.Of(r) {
			if d.Release != nil {
				of[d] = t.withChild(of[d], r)
			}
		}
	}
	for _, k := range t.graph.Kustomizations {
		t.Above(t.Kustomization(k)) // An umbrella may deliver to Kustomizations alone.
	}
	for _, d := range t.sets {
		t.Above(d)
	}
	for _, d := range t.all[:len(t.graph.Releases)] {
		if d != nil {
			t.judgeUmbrella(d, of[d])
		}
	}
}

func (t *Table) withChild(c children, r *graph.Release) children {
	c.writtenAt = model.Latest(c.writtenAt, r.WrittenAt)
	if r.IsHeld() {
		storedAt, unstored := t.StoredAt(r.Hold)
		c.anyHeld, c.anyUnstored, c.writtenAt = true, c.anyUnstored || unstored != nil, model.Latest(c.writtenAt, storedAt)
	}
	return c
}

func (t *Table) judgeUmbrella(d *Deliverer, c children) {
	u := d.Release
	d.State, d.activity = t.umbrellaState(u, c)
	d.Wait, d.Failure = model.Wait{Cause: u.Because(model.ReasonUmbrellaPending, d.Ref)}, u.Because(model.ReasonUmbrellaFailed, d.Ref)
	if d.activity == queued || d.activity == busy {
		d.Wait.Since, d.Wait.Until, d.Wait.Silent = u.ActingAt, u.ActingAt.Add(model.HealthPoll), true
	}

	// Its action may go on long after the apply, to wait for what it applied.
	ended, doneAt := u.Seen, model.Earliest(u.DeployedAt, u.Seen)
	if u.Phase == model.PhaseActing {
		ended, doneAt = t.now, c.writtenAt.Add(t.opts.QuietPeriod) // All that shows is that it has begun.
	}
	d.Last = Delivery{d.Ref, u.Change.BeganAt, model.Latest(u.Change.BeganAt, model.Earliest(c.writtenAt, ended))}
	if d.State == Done || d.State == Suspended {
		d.doneAt = doneAt
	}
}

func (t *Table) umbrellaState(u *graph.Release, c children) (State, activity) {
	chain := t.Chain(u)
	applied := !u.ActingAt.IsZero() && c.writtenAt.After(u.ActingAt)
	failed := u.Phase == model.PhaseFailed || u.Phase == model.PhaseNoSource && chain.Failed
	// A hold or a lift during an action is for a change that is behind that action. The status
	// tells a watcher that wasn't there to see it, but not once the pass has gone on to its next action.
	overtaken := u.PassIsOutdated || u.MarkedAt.After(u.ActingAt)
	switch {
	case u.Suspended, u.Deleting:
		return Suspended, 0
	case u.IsHeld():
		return Pending, waiting
	case failed && !applied:
		return Failed, 0
	case failed, u.Phase == model.PhaseReady && chain.Behind == nil:
		return Done, 0
	case u.Phase != model.PhaseActing:
		return Pending, waiting
	case overtaken && c.anyHeld:
		return Pending, busy
	case overtaken, c.anyUnstored, !applied && !c.anyHeld:
		return Pending, applying
	case applied:
		return Done, 0
	default:
		return Pending, queued // It may be done, and waiting for the child that is held.
	}
}
