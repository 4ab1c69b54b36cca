package order

import (
	"iter"
	"time"
)

const (
	// patience is how long a queued Kustomization is waited for while
	// kustomize-controller shows no progress. Its workers may all be in health
	// checks, waiting for the very releases that are held.
	patience = 5 * time.Second
	// checkSlack lets patience outlast one round of a health check, which polls every 5 s.
	checkSlack = time.Second
	// watchLag covers two watches that report at slightly different times: a
	// Kustomization may be seen to have applied before what it applied is seen.
	watchLag = 200 * time.Millisecond
)

// lag is why a Kustomization hasn't applied its source's revision.
type lag uint8

const (
	lagUnknown lag = iota
	// lagNone holds when it has applied, or is not to be waited for.
	lagNone
	// lagFailed holds when it, or one that it depends on, has failed.
	lagFailed
	// lagQueued holds when it needs a worker, or one that it depends on does.
	lagQueued
	// lagBusy holds when its own health check of an older revision is in the way.
	lagBusy
	// lagDependency holds while one that it depends on is at work.
	lagDependency
	// lagApplying holds while it builds and applies.
	lagApplying
)

func (l lag) pending() bool { return l >= lagQueued }

// kustomizer is what a pass knows of kustomize-controller.
type kustomizer struct {
	lags       []lag
	anyPending bool
	// newcomers are the pending ones that may yet turn out to own any release.
	newcomers map[Ref][]int
	// progressAt is when kustomize-controller last showed progress.
	progressAt time.Time
	// deadlock gives the same number to a release and a Kustomization that would wait for each other.
	deadlock []int
	woken    []bool
}

func (p *pass) surveyKustomizations() {
	all := p.snapshot.Kustomizations
	p.lags, p.woken, p.newcomers = make([]lag, len(all)), make([]bool, len(all)), map[Ref][]int{}
	for k, ks := range all {
		p.progressAt = latest(p.progressAt, ks.Seen)
		if p.lagOf(k) == lagApplying {
			p.progressAt = p.now
		}
		if p.lags[k].pending() {
			p.anyPending = true
			if !ks.HasInventory && !ks.Remote {
				p.newcomers[ks.Source] = append(p.newcomers[ks.Source], k)
			}
		}
	}
	if !p.anyPending {
		return
	}

	var arcs []arc
	for i := range p.members {
		for k := range p.kustomizationsOf(i) {
			if p.lags[k].pending() {
				arcs = append(arcs, arc{i, p.appliedNode(k)})
			}
		}
	}
	for k, ks := range all {
		if ks.Stage != StageChecking {
			continue
		}
		for i := range p.checkedReleases(ks) {
			if m := &p.members[i]; m.passes() {
				p.progressAt = latest(p.progressAt, m.Seen.Add(checkSlack))
			} else if p.lags[k] == lagBusy {
				arcs = append(arcs, arc{p.appliedNode(k), i})
			}
		}
	}
	p.deadlock, _ = newDigraph(p.len(), p.authored, p.waved, p.implied, arcs).components()
}

func (p *pass) lagOf(k int) lag {
	if p.lags[k] == lagUnknown {
		p.lags[k] = lagFailed // What a cycle of Kustomizations comes to.
		p.lags[k] = p.findLag(p.snapshot.Kustomizations[k])
	}
	return p.lags[k]
}

func (p *pass) findLag(ks *Kustomization) lag {
	source := p.snapshot.Sources[ks.Source]
	switch {
	case ks.Suspended, ks.Deleting:
		return lagNone
	case ks.Stage == StageApplying:
		return lagApplying
	case source == nil, source.Revision == "":
		return lagNone
	case ks.Stage == StageBroken && ks.Observed:
		return lagFailed
	}
	// One that polls for a dependency keeps the revision of its last attempt.
	if ks.Observed && ks.Attempted == source.Revision {
		if ks.Stage == StageFailed {
			return lagFailed
		}
		return lagNone
	}
	if ks.Stage == StageChecking {
		return lagBusy
	}
	for _, key := range ks.DependsOn {
		dep, exists := p.kustomizations[key]
		if !exists {
			return lagFailed
		}
		if !p.satisfies(p.snapshot.Kustomizations[dep], ks) {
			return p.lagBehind(dep)
		}
	}
	return lagQueued
}

// lagBehind is the lag of a Kustomization that waits for this one to be Ready.
func (p *pass) lagBehind(dep int) lag {
	ks := p.snapshot.Kustomizations[dep]
	switch l := p.lagOf(dep); {
	case l == lagFailed, l == lagQueued:
		return l
	case l.pending():
		return lagDependency
	case ks.Suspended, ks.Deleting, ks.Stage == StageUnhealthy, ks.Stage == StageBroken:
		return lagFailed
	case ks.Stage == StageChecking:
		return lagDependency
	default:
		// It needs a pass to be Ready again, or is between the two patches of its
		// status: Ready is stored before the revision that it is about.
		return lagQueued
	}
}

// satisfies is kustomize-controller's own test of a dependency.
func (p *pass) satisfies(dep, ks *Kustomization) bool {
	source := p.snapshot.Sources[ks.Source]
	return dep.Stage == StageReady && dep.Observed && (dep.Source != ks.Source || source == nil || dep.Applied == source.Revision)
}

// kustomizationsOf yields those that can change a release or its source, and
// whether each is known to own it.
func (p *pass) kustomizationsOf(i int) iter.Seq2[int, bool] {
	return func(yield func(k int, owns bool) bool) {
		m := &p.members[i]
		for _, k := range [3]int{m.owner, p.ownerOf(m.source), p.ownerOf(m.repository)} {
			for depth := 0; k != none && depth < maxNesting; k, depth = p.parents[k], depth+1 {
				if !yield(k, true) {
					return
				}
				for _, newcomer := range p.newcomers[p.snapshot.Kustomizations[k].Source] {
					if !yield(newcomer, false) {
						return
					}
				}
			}
		}
	}
}

func (p *pass) ownerOf(source *Source) int {
	if source == nil {
		return none
	}
	return indexIn(p.kustomizations, source.Kustomization)
}

// followKustomizations adds to a release's node what its Kustomizations have
// yet to do. It returns a doubt that bears on its successors only.
func (p *pass) followKustomizations(i int) (doubt *Cause) {
	this := &p.nodes[i]
	for k, owns := range p.kustomizationsOf(i) {
		ks, l := p.snapshot.Kustomizations[k], p.lags[k]
		ref := Ref{KindKustomization, ks.Key}
		switch {
		case l == lagNone:
			this.quietAt = latest(this.quietAt, ks.Seen.Add(watchLag))
		case l == lagFailed:
			if owns && k == p.members[i].owner {
				doubt = p.cause(i, ReasonKustomizationFailed, ref)
			}
		case p.deadlock[i] == p.deadlock[p.appliedNode(k)]:
			if l == lagBusy && owns {
				doubt = p.cause(i, ReasonKustomizationBusy, ref)
			}
		default:
			this.unsettled = longer(this.unsettled, p.waitFor(i, ks, l))
		}
	}
	return doubt
}

func (p *pass) waitFor(i int, ks *Kustomization, l lag) *wait {
	ref := Ref{KindKustomization, ks.Key}
	switch l {
	case lagApplying:
		return &wait{Cause: p.cause(i, ReasonKustomizationApplying, ref)}
	case lagDependency:
		return &wait{Cause: p.cause(i, ReasonKustomizationWaiting, ref)}
	default:
		reason := ReasonKustomizationQueued
		if l == lagBusy {
			reason = ReasonKustomizationBusy
		}
		since := latest(p.progressAt, p.snapshot.Sources[ks.Source].Revised)
		return &wait{Cause: p.cause(i, reason, ref), since: since, until: since.Add(patience)}
	}
}

// wakeKustomizations spares those that a held release waits for their 30 s poll.
func (p *pass) wakeKustomizations(i int) {
	if !p.anyPending {
		return
	}
	for k := range p.kustomizationsOf(i) {
		if p.lags[k].pending() {
			p.wake(k)
		}
	}
}

func (p *pass) wake(k int) {
	if p.woken[k] {
		return
	}
	p.woken[k] = true
	ks := p.snapshot.Kustomizations[k]
	ready := ks.Stage == StageWaiting && !ks.Suspended
	var arrived time.Time
	for _, key := range ks.DependsOn {
		d, exists := p.kustomizations[key]
		if !exists {
			return
		}
		dep := p.snapshot.Kustomizations[d]
		arrived = latest(arrived, dep.Seen)
		if !p.satisfies(dep, ks) {
			ready = false
			p.wake(d)
		}
	}
	if ready && p.due(ks.Request, arrived, retriggerFor) {
		p.ask(Ref{KindKustomization, ks.Key}, ks.Version, ActionRetrigger)
	}
}
