package delivery

import (
	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// deadlocks finds the deliverers that wait for the very release that would wait for them. There
// is one search for each kind of wait, so that a weaker never costs a release a stronger.
type deadlocks struct {
	withKnown, withPossible, withFailedPossible graph.Cycles
	// mendedBySuccessor has the releases with a failed deliverer that waits for one of their successors, whose change may be its fix.
	mendedBySuccessor map[graph.Node]bool
}

// mayAwaitARelease is true of a pending deliverer, except an umbrella that is applying.
func (d *Deliverer) mayAwaitARelease() bool {
	return d.State == Pending && (d.Release == nil || d.activity == waiting)
}

// ShareADeadlock reports whether a deliverer that waits for one node's release waits for the other node too.
// Whatever it doesn't wait for can wait for it.
func (t *Table) ShareADeadlock(a, b graph.Node) bool { return t.withKnown.Join(a, b) }

func (t *Table) findDeadlocks() {
	checks := t.resourceSetWaits()
	var toKnown, toCandidates, toPossible, toFailed, toFailedPossible []graph.Arc
	for _, k := range t.graph.Kustomizations {
		for _, n := range k.MaybeChecked {
			if r := t.graph.ReleaseAt(n); k.Stage == model.StageChecking && t.Kustomization(k).activity == busy && r != nil && !r.Passes() {
				checks = append(checks, graph.Arc{From: k.AppliedNode, To: n})
			}
		}
	}
	for _, r := range t.graph.Releases {
		for _, d := range t.Of(r) {
			if d.mayAwaitARelease() {
				toKnown = append(toKnown, graph.Arc{From: r.Node, To: d.node})
			} else if d.State == Failed {
				toFailed = append(toFailed, graph.Arc{From: r.Node, To: d.node})
			}
		}
		for _, c := range t.recipients[r.Node].possible {
			toCandidates = append(toCandidates, graph.Arc{From: r.Node, To: c.node})
		}
	}
	for _, c := range t.possible {
		for _, d := range c.pending {
			if d.mayAwaitARelease() {
				toPossible = append(toPossible, graph.Arc{From: c.node, To: d.node})
			}
		}
		for _, d := range c.failed {
			toFailedPossible = append(toFailedPossible, graph.Arc{From: c.node, To: d.node})
		}
	}

	extra := nodesPerSet*len(t.sets) + len(t.possible)
	var toOptional []graph.Arc
	if len(toPossible) > 0 {
		toOptional = t.graph.OptionalWaits(graph.Node(t.graph.Len() + extra))
	}
	if len(toOptional) > 0 {
		extra += t.graph.Len()
	}

	hasBegun := func(u *graph.Release) bool { return t.all[u.Node] == nil || t.all[u.Node].activity != waiting }
	search := func(waits []graph.Arc, others ...[]graph.Arc) graph.Cycles {
		if len(waits) == 0 {
			return nil
		}
		return t.graph.CyclesWith(extra, hasBegun, append(others, waits, checks)...)
	}
	t.deadlocks = deadlocks{search(toKnown), search(toPossible, toKnown, toCandidates, toOptional), search(toFailedPossible, toCandidates), t.awaitedOn(search(toFailed))}
}

// awaitedOn has the nodes that lie on a cycle with one of their successors.
func (t *Table) awaitedOn(cycles graph.Cycles) map[graph.Node]bool {
	if cycles == nil {
		return nil
	}
	awaited := map[graph.Node]bool{}
	for _, n := range t.graph.Sorted {
		for to := range t.graph.Predecessors(n) {
			if cycles.Join(n, to) {
				awaited[to] = true
			}
		}
	}
	return awaited
}
