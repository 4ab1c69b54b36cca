package delivery

import (
	"slices"
	"time"

	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// Origin is where a release's changes come from: the Kustomizations of one source together, or an umbrella.
type Origin struct {
	From model.Ref
	// FinishedAt is when it had applied all that may bear on the release.
	FinishedAt time.Time
}

// Origin is zero if something else made the release's change, or may be about to make one.
func (t *Table) Origin(r *graph.Release) Origin { return t.recipients[r.Node].origin }

// sourceProgress is how far the Kustomizations of a source have come.
type sourceProgress struct {
	seenAt   time.Time
	underWay bool
}

func (t *Table) findOrigins() {
	sources := map[model.Ref]sourceProgress{}
	var unknown []*Deliverer
	for _, k := range t.graph.Kustomizations {
		d, progress := t.Kustomization(k), sources[k.Source]
		progress.seenAt = model.Latest(progress.seenAt, k.Seen)
		// One that waits for another's Ready comes after it, and not with it.
		if d.activity != waiting {
			progress.underWay = progress.underWay || d.State == Pending
			if d.isNew() && !d.NotReady.Lasting() && k.Stage != model.StageChecking {
				unknown = append(unknown, d)
			}
		}
		sources[k.Source] = progress
	}
	umbrellas := map[*graph.Release]bool{}
	for _, r := range t.graph.Releases {
		umbrellas[r.Parent()] = true
	}
	reached := t.groupsReached(unknown)
	for _, r := range t.graph.Releases {
		u := r.Parent()
		if u == nil && umbrellas[r] && !r.IsHeld() {
			u = r // An umbrella has one origin with its children, and with no other release.
		}
		switch origin, k := &t.recipients[r.Node].origin, r.Owner; {
		case u != nil:
			if !reached[r.Group] && u.Phase == model.PhaseReady && u.Hold == nil && wasApplied(r, u.Seen) {
				*origin = Origin{u.Ref(), u.Seen}
			}
		case k == nil, !t.Kustomization(k).isThroughWith(r), !wasApplied(r, k.Seen):
		case t.isOutOfOthersReach(r):
			*origin = Origin{k.Source, k.Seen}
		case !reached[r.Group] && !sources[k.Source].underWay:
			*origin = Origin{k.Source, sources[k.Source].seenAt}
		}
	}
}

// isThroughWith is true of a Kustomization that has no more to apply to its release for now.
func (d *Deliverer) isThroughWith(r *graph.Release) bool {
	return d.State == Done || d.State == Suspended || d.activity == waiting && !r.IsHeld()
}

// isOutOfOthersReach is true if only a release's known deliverers can bring it a predecessor, a source or values.
func (t *Table) isOutOfOthersReach(r *graph.Release) bool {
	hasNoSupplier := func(values model.Values) bool { return len(t.suppliers[r.ValuesRef(values)]) == 0 }
	return r.InheritsOnly && r.Chart != nil && !t.Chain(r).Failed && !slices.ContainsFunc(r.Values, hasNoSupplier)
}

// groupsReached has true for each group that one of the deliverers could apply something in.
func (t *Table) groupsReached(deliverers []*Deliverer) map[model.Group]bool {
	if len(deliverers) == 0 {
		return nil
	}
	reached := map[model.Group]bool{}
	for _, r := range t.graph.Releases {
		if _, asked := reached[r.Group]; !asked {
			reached[r.Group] = slices.ContainsFunc(deliverers, func(d *Deliverer) bool { return t.reach(d, r.Group) != reachNone })
		}
	}
	return reached
}

// wasApplied reports whether a release's held change, if it has one, came with an apply that had ended at a time:
// as the release's spec, or as the tag in its source's.
func wasApplied(r *graph.Release, end time.Time) bool {
	if !r.IsHeld() {
		return true
	}
	if c := r.Chart; r.Hold.ChartOnly && c != nil && c.VersionTag && r.Parent() == nil && c.Kustomization == r.Kustomization {
		return !c.SpecAt.IsZero() && !c.SpecAt.After(end)
	}
	return r.Hold.ForSpec && !r.Hold.Seen.After(end)
}
