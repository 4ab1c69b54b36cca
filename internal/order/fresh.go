package order

import "time"

const (
	// awaitTimeout bounds the wait for a revision that the webhook saw on its
	// way to storage. The write may yet have been refused.
	awaitTimeout = 15 * time.Second
	// sameFetch is how soon after a source's fetch a new chart is put down to it.
	sameFetch = 30 * time.Second
	// maxBatches bounds, in quiet periods, how long a refresh is put off so
	// that more holds can share it.
	maxBatches = 5
)

// chain is the way from upstream to a release's chart: a source, and above a
// HelmChart its repository.
type chain struct {
	release int
	// top is the link that looks upstream.
	source, top *Source
	failed      bool
	unattempted bool
	// floats is true if a refresh of top could bring something new, and asOf is
	// then the time of the last.
	floats bool
	asOf   time.Time
	// unconfirmed is true if a HelmChart isn't known to be built from what its repository serves.
	unconfirmed bool
}

func staler(a, b *chain) *chain {
	if a == nil || b != nil && b.asOf.Before(a.asOf) {
		return b
	}
	return a
}

// followChain adds to a release's node what its sources have yet to do.
func (p *pass) followChain(i int) {
	m, this := &p.members[i], &p.nodes[i]
	c := &this.chain
	foreign := p.NoCrossNamespaceRefs && m.Source.Namespace != m.Namespace
	if m.Suspended || foreign || !p.snapshot.Watched[m.Source.Kind] {
		return
	}
	behind := func(reason Reason, ref Ref, since time.Time) {
		this.behind = longer(this.behind, &wait{Cause: p.cause(i, reason, ref), since: since})
	}

	source := m.source
	if m.Hold != nil && m.ChartSpec != "" && (source == nil || source.Spec != m.ChartSpec) {
		behind(ReasonSourceBehind, m.Source, m.Hold.Seen)
		return
	}
	if source == nil {
		c.failed = true
		return
	}
	*c = chain{release: i, source: source, top: source, failed: source.Failed}
	if h := m.Hold; h != nil && h.Awaits != "" && h.Awaits != source.Revision && !p.reached(h.Renewed.Add(awaitTimeout)) {
		p.awaited[source.Ref] = true
		behind(ReasonSourceBehind, source.Ref, h.Renewed)
	}
	if m.Phase == PhaseReady && source.Serves && source.Attempt != "" && source.Attempt != m.Attempted {
		c.unattempted = true
		behind(ReasonChartNotAttempted, source.Ref, source.Revised)
	}
	if source.Suspended || source.Passive {
		c.failed = c.failed || !source.Serves
		return
	}
	if !source.Serves && !source.Failed {
		behind(ReasonSourceBehind, source.Ref, source.Seen)
	}

	floats := source.Floats
	if repo := m.repository; repo != nil && !repo.Passive {
		// A chart from Git or a bucket has no version of its own to pin.
		follows := floats || repo.Kind != KindHelmRepository
		if !follows && !source.Failed && !source.Recovering {
			return
		}
		c.top, c.failed = repo, c.failed || repo.Failed
		floats = follows && repo.Floats
		switch {
		case !repo.Serves && !repo.Failed && !repo.Suspended:
			behind(ReasonSourceBehind, repo.Ref, repo.Seen)
		case repo.Revision != "" && !CaughtUp(source, repo):
			// A new chart or a new spec gets a pass unasked, and its end shows.
			c.unconfirmed = source.Observed || source.Failed
			behind(ReasonSourceBehind, source.Ref, repo.Revised)
		}
	}
	if c.failed && source.Serves && floats {
		this.doubt = graver(this.doubt, p.sourceFailure(i))
	}
	if c.floats = (floats || source.Failed) && !c.top.Suspended; c.floats {
		c.asOf = latest(p.past(c.top.Answered), c.top.Fetched)
		this.stalest = staler(this.stalest, c)
		if m.Hold != nil {
			_, period := p.quietPeriod(i)
			p.batchEnd[c.top] = latest(p.batchEnd[c.top], m.Hold.Seen.Add(period))
		}
	}
}

// mayRefresh reports whether a release may have a predecessor's sources
// refreshed. Any author can name any release in `dependsOn`.
func (p *pass) mayRefresh(n, pred int) bool {
	return !p.NoCrossNamespaceRefs || !p.isRelease(n) || !p.isRelease(pred) || p.members[n].group == p.members[pred].group
}

// CaughtUp reports whether a HelmChart has caught up with its repository. It
// publishes the repository's revision before its own artifact, so that alone
// proves nothing. The end of a pass does.
func CaughtUp(chart, repo *Source) bool {
	answered := !chart.Answered.IsZero() && !chart.Answered.Before(repo.Revised)
	return chart.BuiltFrom == repo.Revision || answered && (chart.Failed || chart.ParentRevision == repo.Revision)
}

func (p *pass) sourceFailure(i int) *Cause {
	c := &p.nodes[i].chain
	failed := c.source
	if c.top.Failed {
		failed = c.top
	}
	cause := p.cause(i, ReasonSourceFailed, failed.Ref)
	if failed == c.source || failed.Namespace == p.members[i].Namespace {
		cause.Message = failed.Message
	}
	return cause
}

// fresh returns why a held release's chart, or a predecessor's, may be about to
// change, or else any wait that was given up.
func (p *pass) fresh(i int) (cause, givenUp *Cause) {
	m, this := &p.members[i], &p.nodes[i]
	need := m.Hold.Seen
	if top := this.chain.top; m.Hold.ChartOnly && top != nil && need.Sub(top.Revised) < sameFetch {
		// The change began with that fetch, so what was refreshed along with it is fresh.
		need = earliest(need, top.Fetched)
	}
	if quiet, timedOut := p.quiet(i); quiet || timedOut {
		this.need = need
	}

	w := this.behind
	if c := this.stalest; c != nil && c.asOf.Before(need) {
		w = longer(w, &wait{Cause: p.cause(c.release, ReasonSourceRefreshing, c.top.Ref), since: m.Hold.Seen})
	}
	switch {
	case w == nil:
		return nil, nil
	case p.reached(latest(m.Hold.Seen, earliest(w.since, this.currentAt)).Add(p.SourceTimeout)):
		return nil, w.Cause
	default:
		return w.Cause, nil
	}
}

// refresh asks the sources that a held release waits for, from the top.
func (p *pass) refresh(i int) {
	this := &p.nodes[i]
	c := &this.chain
	switch {
	case c.source == nil, p.awaited[c.source.Ref]:
		// A refresh would conflict with the pending write, admission would run
		// again, and the two would chase each other.
	case c.floats && c.asOf.Before(this.need):
		batchEnd := earliest(p.batchEnd[c.top], this.need.Add(maxBatches*p.QuietPeriod))
		if !c.top.Pending && p.reached(batchEnd) {
			p.ask(c.top.Ref, c.top.Version, ActionRefresh)
		}
	case c.unconfirmed:
		// Until it publishes the repository's revision, it is at work unasked.
		since := c.top.Revised.Add(watchLag)
		if c.source.ParentRevision != c.top.Revision && !c.source.Failed {
			since = c.top.Revised.Add(p.QuietPeriod)
		}
		if p.due(c.source.Request, since, retriggerFor) {
			p.ask(c.source.Ref, c.source.Version, ActionRefresh)
		}
	}
}
