// Package order decides which releases may go, and why the others may not.
//
// It is pure: [Decide] takes a snapshot and the time, and has no client and no clock. The watcher, the
// Events, the metrics and the command line all show its one result. It puts together what packages graph,
// delivery and control say into the conditions of a lift, and the writes that follow.
package order

import (
	"time"

	"github.com/fluxwave/fluxwave/internal/order/control"
	"github.com/fluxwave/fluxwave/internal/order/delivery"
	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// facts is what is known before any release is judged. Only the slots change, as lifts take them.
type facts struct {
	Options
	clock
	snapshot   *model.Snapshot
	graph      *graph.Graph
	deliverers *delivery.Table
	slots      *control.Slots
	moment     *control.Moment
	refusals   []control.Refusal
	keptBack   map[model.Ref]delivery.KeptBack
}

// pass is one decision.
type pass struct {
	*facts
	// releases is in the snapshot's order, and summaries and demands are by node.
	releases  []release
	summaries []summary
	demands   []demand
	waker     *waker
}

// Decide works out where each release and Kustomization stands, and the writes to make. It takes
// time in proportion to the objects and their `dependsOn` entries.
func Decide(s *model.Snapshot, now time.Time, opts Options) *Decision {
	d := decide(s, now, opts)
	if asIf := asIfEnabled(s); asIf != nil {
		d.observe(decide(asIf, now, opts))
	}
	return d
}

func decide(s *model.Snapshot, now time.Time, opts Options) *Decision {
	// 1. Who comes after whom, who delivers to whom, and which controls are closed?
	g := graph.New(s, graph.Options{Inherit: opts.ManageKustomizations})
	p := &pass{facts: &facts{Options: opts, clock: clock{now}, snapshot: s, graph: g, moment: control.At(now)}}
	p.refusals = p.moment.Refusals(g)
	p.keptBack = keptBack(p.refusals)
	p.deliverers = delivery.New(g, now, delivery.Options{QuietPeriod: opts.QuietPeriod, NoCrossNamespaceRefs: opts.NoCrossNamespaceRefs, KeptBack: p.keptBack})
	p.releases = newReleases(p.facts)
	p.slots = control.CountSlots(g, now, func(r *graph.Release, pool *control.Pool) control.Use { return p.releases[r.Node].slotUse(pool) })

	// 2. Where does each release stand, given its predecessors and the slots that are left?
	p.summaries = make([]summary, g.Len())
	for _, n := range g.Sorted {
		p.summaries[n] = p.sumUpPredecessors(n)
		if r := p.releaseAt(n); r != nil {
			if r.verdict, p.summaries[n] = r.judge(&p.summaries[n]); r.verdict.lifts {
				p.slots.Take(r.Release)
			}
		}
	}

	// 3. What do the held releases need of their predecessors, and which Kustomizations are ours to wake?
	p.demands = p.spreadDemands()
	p.waker = newWaker(p.facts, p.releases, p.demands)
	return p.conclude()
}

// releaseAt returns nil for a node that is no release.
func (p *pass) releaseAt(n graph.Node) *release {
	if p.graph.ReleaseAt(n) == nil {
		return nil
	}
	return &p.releases[n]
}

// conclude collects the results, the writes and the findings.
func (p *pass) conclude() *Decision {
	out := newOutbox(p.now)
	out.pass, out.asIf, out.Results = p, p, make([]Result, len(p.releases))
	for _, n := range p.graph.Sorted {
		r := p.releaseAt(n)
		if r == nil {
			continue
		}
		awaited := p.demands[n].health || r.isInspectedForSlot(p.slots.Pool(r.Release))
		out.Results[n] = r.result(awaited)
		out.Results[n].Expecting = p.ManageKustomizations && r.Owner != nil && p.waker.isExpected(r.Owner)
		out.add(r.lift(), r.liftIfIdle(), r.holdAgain(), r.restoreDependencies(), r.whenOpen(r.retry()), r.whenOpen(r.revive()), r.maintain(), r.refreshAfterFailure())
		out.Findings = append(out.Findings, r.findings()...)
		revivalEnd := r.revivalEnd()
		out.recheckAt(r.verdict.recheckAt, r.chain.AwaitedUntil, revivalEnd)
		if awaited || !p.reached(revivalEnd) {
			out.Inspect = append(out.Inspect, r.Release.Release)
		}
	}
	if p.ManageKustomizations {
		out.Kustomizations = p.kustomizationResults(out.Results)
	}
	out.add(p.refreshes()...)
	out.add(p.resumeRefused()...)
	out.add(p.waker.writes()...)
	hurries, toRead := p.hurryChecks()
	out.add(hurries...)
	out.ReadChecks = toRead
	records, unconfirmed := p.keepRecords()
	out.add(records...)
	out.NeededEvidence, out.Blocked, out.Refusals = p.neededEvidence(unconfirmed), p.blockages(), p.refusals
	for _, r := range p.refusals {
		out.recheckAt(r.ChangesAt)
	}
	out.Findings = append(out.Findings, p.graph.LintGroups()...)
	return out.Decision
}
