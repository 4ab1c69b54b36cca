package delivery

import (
	"slices"
	"time"

	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// Outlook is what some of a release's deliverers have yet to do.
type Outlook struct {
	// DoneAt is when the last of them was seen to finish.
	DoneAt time.Time
	// Pending is the longest wait for one that has yet to apply.
	Pending *model.Wait
	// Deadlocked is the same for one that waits for the release in turn. See [Table.ShareADeadlock].
	Deadlocked *model.Wait
	// Blocker is the root cause of one that has failed. The release's successors wait until that is mended.
	Blocker *model.Cause
	// Undelivered is one that isn't waited for, though it may have something to bring.
	Undelivered *model.Cause
}

// Known is the outlook of a release's deliverers.
func (t *Table) Known(r *graph.Release) (o Outlook) {
	o.Blocker = t.Chain(r).Blocker
	for _, d := range t.Of(r) {
		o.DoneAt = model.Latest(o.DoneAt, d.doneAt)
		deadlocked := d.mayAwaitARelease() && t.withKnown.Join(r.Node, d.node)
		switch {
		case d.State == Failed:
			if r.Suspended {
				continue
			}
			if !d.Failure.IsControl() {
				o.Undelivered = model.MoreSevere(o.Undelivered, d.failedFor(r))
			}
			if !t.mendedBySuccessor[r.Node] || d.Failure.IsControl() {
				o.Blocker = model.MoreSevere(o.Blocker, t.LyingWith(r, d.Failure))
			}
		case d.activity == busy && (deadlocked || d.Release != nil):
			o.Undelivered = model.MoreSevere(o.Undelivered, t.waitFor(d, r).Cause)
		case deadlocked:
			o.Deadlocked = model.Longer(o.Deadlocked, t.waitFor(d, r))
		case d.State == Pending:
			o.Pending = model.Longer(o.Pending, t.waitFor(d, r))
		}
	}
	return o
}

// Possible is the outlook of a held release's possible deliverers.
func (t *Table) Possible(r *graph.Release) (o Outlook) {
	counts := func(d *Deliverer) bool { return d.node != r.Node && !slices.Contains(t.Of(r), d) }
	for _, c := range t.recipients[r.Node].possible {
		o.DoneAt = model.Latest(o.DoneAt, c.doneAt)
		for _, d := range c.pending {
			if !counts(d) || d.mayAwaitARelease() && t.withPossible.Join(r.Node, d.node) {
				continue
			}
			w := t.waitFor(d, r)
			if w.Until.IsZero() {
				o.Pending = w
				break // None is waited for longer.
			}
			// Most that lack a worker bring no predecessor, and one that does is reported then.
			w.Silent = !d.isNew()
			o.Pending = model.Longer(o.Pending, w)
		}
		for _, d := range c.failed {
			if counts(d) && !t.withFailedPossible.Join(r.Node, d.node) {
				o.Undelivered = d.failedFor(r)
				break
			}
		}
	}
	return o
}

// waitFor returns a release's wait for a pending deliverer.
func (t *Table) waitFor(d *Deliverer, r *graph.Release) *model.Wait {
	w := d.Wait
	w.Cause = t.LyingWith(r, w.Cause)
	return &w
}

// failedFor says that a deliverer has failed, but not why.
func (d *Deliverer) failedFor(r *graph.Release) *model.Cause {
	switch {
	case d.Kustomization == nil && d.Failure.IsControl():
		return r.Because(model.ReasonResourceSetPending, d.Ref)
	case d.Kustomization == nil:
		return r.Because(d.Failure.Reason, d.Ref)
	case d.Failure.IsControl():
		return r.Because(model.ReasonKustomizationWaiting, d.Ref)
	default:
		return r.Because(model.ReasonKustomizationFailed, d.Ref)
	}
}

// LyingWith makes a deliverer's cause one of a release's. Flux's message stays within its group.
func (t *Table) LyingWith(r *graph.Release, root *model.Cause) *model.Cause {
	cause := r.Because(root.Reason, root.Object)
	if cause.Detail, cause.Until, cause.Refusal = root.Detail, root.Until, root.Refusal; root.Group == t.graph.Snapshot.GroupOf(r.Namespace) {
		cause.Message = root.Message
	}
	return cause
}
