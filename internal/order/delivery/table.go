// Package delivery says who brings each release its changes, and where each of those stands.
//
// A deliverer is whatever can still bring a release a change of the same revision:
// a Kustomization or a ResourceSet that applies one of its inputs, or an umbrella that renders one.
// Whatever delivers a deliverer is one too.
package delivery

import (
	"time"

	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// State is where a deliverer stands, whatever its kind.
type State uint8

const (
	// Done holds when it has applied all that it has. Its health checks don't count: they may wait for a held release.
	Done State = iota
	// Pending holds while it has something to apply, and will get to that by itself.
	Pending
	// Failed holds when it can't apply what it has until somebody acts.
	Failed
	// Suspended holds when it applies nothing more, as it is suspended or being deleted.
	Suspended
)

// activity is what a pending deliverer is doing.
type activity uint8

const (
	// applying holds while it builds and applies.
	applying activity = iota + 1
	// waiting holds while something that it depends on is at work.
	waiting
	// queued holds when it shows no progress, as when it needs a worker.
	queued
	// busy holds while its own wait for the health of an earlier change is in the way.
	busy
)

// Deliverer is a Kustomization, a ResourceSet, or a release whose chart renders another's input.
type Deliverer struct {
	Ref   model.Ref
	State State
	// Kustomization, ResourceSet or Release is what it is.
	Kustomization *graph.Kustomization
	ResourceSet   *model.ResourceSet
	Release       *graph.Release
	// NotReady is why a Kustomization isn't Ready at its source's revision, health checks
	// included. Via is the dependency on the way to that cause. Either may be nil.
	NotReady *model.Cause
	Via      *Deliverer
	// Outdated is a source of a Kustomization's that has yet to take in what it is made from, or nil.
	Outdated *model.Source
	// InputsChangedAt is set if a Kustomization last built before then, with other variables or another content of its source.
	InputsChangedAt time.Time
	// Wait is how a pending one is waited for. Its cause lies with no release yet.
	Wait model.Wait
	// Failure is the root cause of a failed one.
	Failure *model.Cause
	// Last is the last time that it brought something new.
	Last Delivery

	node     graph.Node
	activity activity
	// doneAt is when it was last seen to finish with something new. It is zero while it has more to do.
	doneAt time.Time
	// above has its own deliverers.
	above []*Deliverer
	// labelled has the objects that bear a ResourceSet's labels.
	labelled []model.Ref
}

// Delivery is one apply of something new.
type Delivery struct {
	// From is a Kustomization's source, or the umbrella itself.
	From         model.Ref
	Began, Ended time.Time
}

// Options are what bears on delivery besides the graph: the watcher's flags, and the controls.
type Options struct {
	QuietPeriod          time.Duration
	NoCrossNamespaceRefs bool
	// KeptBack has the deliverers that a control has refused.
	KeptBack map[model.Ref]KeptBack
}

// Table has every deliverer, and knows whom each delivers to.
type Table struct {
	graph *graph.Graph
	opts  Options
	now   time.Time

	// all is by node, and has nil for a node that delivers nothing.
	all []*Deliverer
	// sets has the ResourceSets among those.
	sets      []*Deliverer
	setsByKey map[model.Key]*Deliverer
	// recipients is by release.
	recipients []recipient
	// suppliers has who applies or renders each ConfigMap and Secret.
	suppliers map[model.Ref][]graph.Node
	// cycles has a cycle among the Kustomizations of a source, for each that has one.
	cycles map[model.Ref][]*graph.Kustomization
	// consumers has the releases that the webhook would hold for a write to each Secret.
	consumers map[model.Ref][]*graph.Release
	// progressAt is when each shard of kustomize-controller last showed progress.
	progressAt map[string]time.Time
	// possible has the possible deliverers of all held releases.
	possible []*candidates
	deadlocks
}

// recipient is how changes come to one release.
type recipient struct {
	chain    Chain
	known    []*Deliverer
	possible []*candidates
	origin   Origin
}

// New works out where every deliverer stands.
func New(g *graph.Graph, now time.Time, opts Options) *Table {
	nodes := g.Len() + nodesPerSet*len(g.Snapshot.ResourceSets)
	t := &Table{graph: g, opts: opts, now: now, all: make([]*Deliverer, nodes), recipients: make([]recipient, len(g.Releases))}
	t.addResourceSets()
	t.findSuppliers()
	t.findConsumers()
	t.addKustomizations()
	for _, r := range g.Releases {
		t.recipients[r.Node] = recipient{chain: t.chainOf(r), known: t.deliverersOf(r.Node)}
	}
	t.judgeUmbrellas()
	t.judgeResourceSets()
	t.findPossible()
	t.findDeadlocks()
	t.findOrigins()
	return t
}

// Kustomization returns where a Kustomization stands.
func (t *Table) Kustomization(k *graph.Kustomization) *Deliverer { return t.all[k.AppliedNode] }

// Of returns a release's deliverers, nearest first.
func (t *Table) Of(r *graph.Release) []*Deliverer { return t.recipients[r.Node].known }

// Above returns a deliverer's own deliverers, nearest first.
func (t *Table) Above(d *Deliverer) []*Deliverer {
	if d.Release != nil {
		return t.Of(d.Release)
	}
	if d.above == nil {
		d.above = t.deliverersOf(d.node)
	}
	return d.above
}

// Chain returns the way from upstream to a release's chart.
func (t *Table) Chain(r *graph.Release) *Chain { return &t.recipients[r.Node].chain }

// ComesWhole reports whether a release's own Kustomization applies all that it is made from.
func (t *Table) ComesWhole(r *graph.Release) bool {
	return r.Owner != nil && len(t.Of(r)) == 1+len(t.Above(t.Kustomization(r.Owner)))
}
