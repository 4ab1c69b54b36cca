package order

import (
	"slices"
	"time"
)

// Decide works out each release's state and the writes to make. It takes time
// in proportion to the releases and their `dependsOn` entries.
func Decide(s *Snapshot, now time.Time, opts Options) *Decision {
	return new(Decider).Decide(s, now, opts)
}

// Decide gives the same result as the function [Decide].
func (d *Decider) Decide(s *Snapshot, now time.Time, opts Options) *Decision {
	d.prepare(s)
	p := &pass{graph: d.graph, nodes: d.nodes, Options: opts, now: now, written: map[Ref]bool{}}
	p.Results = make([]Result, len(p.members))
	p.surveyKustomizations()
	p.surveyHolds()

	for _, n := range p.sorted {
		p.gather(n)
		if p.isRelease(n) {
			p.judge(n)
			p.tend(n)
			p.Findings = append(p.Findings, p.lint(n)...)
			p.reportUnheld(n)
		}
	}
	for _, n := range slices.Backward(p.sorted) {
		p.demand(n)
	}
	p.resumePrunes()
	p.lintNamespaces()
	p.lintGroups()
	return new(p.Decision) // A copy, which doesn't keep the pass alive.
}

// pass is the working state of one decision.
type pass struct {
	*graph
	Options
	Decision
	now     time.Time
	nodes   []node
	written map[Ref]bool

	groupArrival []arrival
	deliveries   deliveries
	// awaited holds the sources with a write on its way to storage, and batchEnd
	// until when more holds may come to share a floating one's refresh.
	awaited  map[Ref]bool
	batchEnd map[*Source]time.Time
	kustomizer
}

type node struct {
	// ahead sums up the predecessors, and once judged, the release itself too.
	ahead
	// blocker is the root cause as a dependent meets it, and waveBlocker as a
	// later wave does: only waves wait for health, or pass an optional failure.
	blocker, waveBlocker *Cause
	via                  *Release
	clear                bool
	chain                chain
	// stalest is the floating chain, here or ahead, that was refreshed the longest ago.
	stalest *chain
	// wanted is true if a held release waits for it, and need is the time as of
	// which that release needs its sources to be fresh.
	wanted bool
	need   time.Time
}

// ahead is what a set of releases means to one that comes after them all.
type ahead struct {
	step int
	arrival
	// quietAt is when all that was written to them can be taken to be in sight,
	// and currentAt when the last was seen current.
	quietAt, currentAt time.Time
	unsettled, behind  *wait
	doubt              *Cause
	// deployedAt is their last Helm action, and liftedAt the last that a lift led to.
	deployedAt, liftedAt time.Time
}

// wait is a cause that is waited for only so long.
type wait struct {
	*Cause
	// since is when it arose, and until, if set, when to give up at the latest.
	since, until time.Time
}

func (a *ahead) add(b *ahead) {
	a.step = max(a.step, b.step)
	a.arrival.add(b.arrival)
	a.quietAt = latest(a.quietAt, b.quietAt)
	a.currentAt = latest(a.currentAt, b.currentAt)
	a.deployedAt = latest(a.deployedAt, b.deployedAt)
	a.liftedAt = latest(a.liftedAt, b.liftedAt)
	a.unsettled = longer(a.unsettled, b.unsettled)
	a.behind = longer(a.behind, b.behind)
	a.doubt = graver(a.doubt, b.doubt)
}

// longer returns the wait that will be given up last.
func longer(a, b *wait) *wait {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case a.until.IsZero() != b.until.IsZero():
		if a.until.IsZero() {
			return a
		}
		return b
	case b.since.After(a.since), b.since.Equal(a.since) && graver(a.Cause, b.Cause) != a.Cause:
		return b
	default:
		return a
	}
}

// gather sums up a node's predecessors. A cycle among the authors' own entries
// is left to Flux, so its arcs don't count.
func (p *pass) gather(n int) {
	this := &p.nodes[n]
	for _, to := range p.waits.from(n) {
		if p.cycle[to] == p.cycle[n] {
			continue
		}
		pred := &p.nodes[to]
		this.add(&pred.ahead)
		if p.mayRefresh(n, to) {
			this.stalest = staler(this.stalest, pred.stalest)
		}
		blocker, via := pred.blocker, pred.via
		if p.isRelease(to) {
			via = p.members[to].Release
			if p.isBarrier(n) {
				blocker = pred.waveBlocker
				this.currentAt = latest(this.currentAt, p.healthyAt(via))
			}
		}
		if graver(this.blocker, blocker) != this.blocker {
			this.blocker, this.via = blocker, via
		}
	}
	this.clear = this.blocker == nil
}

// judge decides on a release, and leaves in its node what it means to its successors.
func (p *pass) judge(i int) {
	m, this := &p.members[i], &p.nodes[i]
	result := &p.Results[i]
	*result = Result{
		Release: m.Release, Group: p.groups[m.group], Wave: m.wave, Step: this.step,
		Enabled: m.enabled(), Managed: m.managed(), Via: this.via,
	}
	p.followChain(i)
	doubtOfSuccessors := p.followKustomizations(i)
	if m.Hold != nil && !m.Suspended && !m.Deleting {
		result.State, result.Cause = StateHeld, p.judgeHold(i)
		result.Stuck = p.reached(m.Hold.Since().Add(p.StuckAfter))
	} else {
		result.State, result.Cause = p.judgeStatus(i)
		p.retry(i)
	}

	this.step++
	this.doubt = graver(this.doubt, doubtOfSuccessors)
	this.currentAt = latest(this.currentAt, m.Seen)
	if m.Released {
		this.deployedAt = latest(this.deployedAt, m.ActedAt)
		if m.Lift.ID != "" && !m.ActedAt.Before(m.Lift.At.Truncate(time.Second)) {
			this.liftedAt = latest(this.liftedAt, m.ActedAt)
		}
	}
	own := result.Cause
	if own != nil && own.Reason == ReasonChartNotAttempted {
		own = nil // It is waited for as a source is, with a timeout.
	}
	this.blocker = graver(this.blocker, own)
	this.waveBlocker = this.blocker
	if result.State == StateCurrent {
		p.judgeHealth(i)
	}
	if m.Optional && this.waveBlocker.Lasting() {
		this.waveBlocker = nil
	}
}

// judgeHold lifts the hold if the release is clear, settled and fresh.
func (p *pass) judgeHold(i int) *Cause {
	m, this := &p.members[i], &p.nodes[i]
	if !m.managed() {
		return p.cause(i, ReasonLeaving, Ref{})
	}
	unsettled, settleDoubt := p.settled(i)
	stale, freshDoubt := p.fresh(i)
	for _, cause := range []*Cause{this.blocker, unsettled, stale} {
		if cause != nil {
			return cause
		}
	}
	lift := Write{Object: m.Ref(), Version: m.Version, Action: ActionLift, ID: m.Hold.ID, Edges: p.edges(i), ClearAt: this.currentAt}
	if doubt := graver(settleDoubt, graver(freshDoubt, this.doubt)); doubt != nil {
		lift.Doubt = &Finding{Object: m.Ref(), Group: p.groups[m.group], Topic: TopicOrderNotGuaranteed, Cause: doubt}
	}
	p.write(lift)
	return p.cause(i, ReasonLifting, Ref{})
}

// demand passes what the held releases want down to their predecessors, and
// asks it of Flux. So nothing is asked unless a rollout is under way.
func (p *pass) demand(n int) {
	this := &p.nodes[n]
	if !this.wanted {
		return
	}
	if p.isRelease(n) {
		p.refresh(n)
		p.wakeKustomizations(n)
	}
	for _, to := range p.waits.from(n) {
		if p.cycle[to] == p.cycle[n] {
			continue
		}
		pred := &p.nodes[to]
		pred.wanted = true
		if p.mayRefresh(n, to) {
			pred.need = latest(pred.need, this.need)
		}
		if p.isBarrier(n) && p.isRelease(to) {
			p.inspect(to)
		}
	}
}

// reached reports whether the time has come, and if not, has the decision made again then.
func (p *pass) reached(t time.Time) bool {
	if !t.After(p.now) {
		return true
	}
	if p.Next.IsZero() || t.Before(p.Next) {
		p.Next = t
	}
	return false
}

// write keeps the first write to each object.
func (p *pass) write(w Write) {
	if !p.written[w.Object] {
		p.written[w.Object] = true
		p.Writes = append(p.Writes, w)
	}
}
