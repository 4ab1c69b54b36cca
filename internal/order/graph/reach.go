package graph

import (
	"slices"

	"github.com/fluxwave/fluxwave/internal/order/model"
)

// Before returns all of a release's predecessors, however far.
func (g *Graph) Before(r *Release) []*Release { return g.reached(g.waits, r) }

// After returns all the releases that have this one among their predecessors.
func (g *Graph) After(r *Release) []*Release { return g.reached(g.waits.reversed(), r) }

// reached returns the releases that some arcs lead to from a release, which may be nil.
func (g *Graph) reached(arcs digraph, from *Release) (releases []*Release) {
	if from == nil {
		return nil
	}
	visited := make([]bool, g.Len())
	visited[from.Node] = true
	arcs.walk(from.Node, func(n Node) bool {
		if visited[n] {
			return false
		}
		if visited[n] = true; g.isRelease(n) {
			releases = append(releases, g.Releases[n])
		}
		return true
	})
	return releases
}

// Keys names some releases, in order.
func Keys(releases []*Release) (keys []model.Key) {
	for _, r := range releases {
		keys = append(keys, r.Key)
	}
	slices.SortFunc(keys, model.Key.Compare)
	return keys
}

// OptionalWaits returns the arcs by which releases wait for their optional predecessors. No Kustomization
// waits for those, so the arcs lead through copies of all other nodes, which take [Graph.Len] numbers from first on.
func (g *Graph) OptionalWaits(first Node) (arcs []Arc) {
	copyOf := func(n Node) Node {
		if g.isRelease(n) {
			return n
		}
		return first + n
	}
	for n, optional := range g.optional {
		for _, to := range slices.Concat(g.waits[n], optional) {
			arcs = append(arcs, Arc{copyOf(Node(n)), copyOf(to)})
		}
	}
	return arcs
}

// CyclesWith returns the cycles of all that fluxwave and Flux wait for, given more arcs. Those may
// use extra nodes, from [Graph.Len] on. An umbrella waits for its children only once it has begun.
func (g *Graph) CyclesWith(extra int, hasBegun func(umbrella *Release) bool, more ...[]Arc) Cycles {
	implied := slices.DeleteFunc(slices.Clone(g.implied), func(a Arc) bool {
		from, to := g.ReleaseAt(a.From), g.ReleaseAt(a.To)
		return from != nil && to != nil && slices.Contains(slices.Collect(to.umbrellas()), from) && !hasBegun(from)
	})
	return findCycles(g.Len()+extra, append(more, g.authored, g.waved, implied)...)
}
