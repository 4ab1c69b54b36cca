package order

import (
	"slices"
	"time"

	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// maxBatches bounds, in quiet periods, how long a refresh is put off so that more holds can share it.
const maxBatches = 5

// fresh is met when neither the release's chart nor a predecessor's is about to change.
func (h heldRelease) fresh() answer {
	w := h.behind
	if c := h.stalest; c != nil && c.AsOf.Before(h.changedAt()) {
		w = model.Longer(w, &model.Wait{Cause: c.Release.Because(model.ReasonSourceRefreshing, c.Top.Ref), Since: h.Hold.Seen})
	}
	if w == nil {
		return answer{}
	}
	return answer{cause: w.Cause, runsOutAt: model.Latest(h.timedFrom(), model.Earliest(w.Since, h.currentAt)).Add(h.controls.Fit(h.SourceTimeout))}
}

// changedAt is when a held release's change began. A chart that was published
// before then must go before it.
func (h heldRelease) changedAt() time.Time {
	c := h.chain
	if h.Hold.ChartOnly && c.Top != nil && !c.Top.Fetched.IsZero() && (h.Hold.Awaits == "" || h.Hold.Awaits == c.Source.Revision) {
		// It began with the fetch that brought its chart, so what was refreshed along with that is fresh.
		return model.Earliest(h.Hold.Seen, c.Top.Fetched)
	}
	return h.Hold.Seen
}

// refreshNeeded is zero until the quiet period is over, so that one refresh serves all the holds in it.
func (h heldRelease) refreshNeeded() time.Time {
	if h.reached(model.Earliest(h.quietEnd(), h.settleDeadline())) {
		return h.changedAt()
	}
	return time.Time{}
}

// mayRefresh reports whether a release may have a predecessor's sources
// refreshed. Any author can name any release in `dependsOn`.
func (f *facts) mayRefresh(n, pred graph.Node) bool {
	g := f.graph
	if !f.NoCrossNamespaceRefs || g.IsWave(n) || g.IsWave(pred) {
		return true
	}
	if a, b := g.ReleaseAt(n), g.ReleaseAt(pred); a != nil && b != nil {
		return a.Group == b.Group
	}
	// A Kustomization belongs to a whole namespace, and not to a part of one.
	groupOf := func(n graph.Node) model.Group {
		if r := g.ReleaseAt(n); r != nil {
			return f.snapshot.GroupOf(r.Namespace)
		}
		return g.KustomizationAt(n).Group
	}
	return groupOf(n) == groupOf(pred)
}

// refreshes asks the sources that the held releases wait for, from the top.
func (p *pass) refreshes() (writes []*planned) {
	awaited, batchEnd := map[*model.Source]bool{}, map[*model.Source]time.Time{}
	for i := range p.releases {
		r := &p.releases[i]
		if !r.chain.AwaitedUntil.IsZero() {
			awaited[r.chain.Source] = true
		}
		if end := r.verdict.batchEnd; !end.IsZero() {
			batchEnd[r.chain.Top] = model.Latest(batchEnd[r.chain.Top], end)
		}
	}
	for _, n := range slices.Backward(p.graph.Sorted) {
		r := p.releaseAt(n)
		if r == nil || !p.demands[n].wanted {
			continue
		}
		c, need := r.chain, p.demands[n].freshAsOf
		if c.Moves() {
			need = p.demands[n].movingAsOf
		}
		switch {
		case c.Outdated != nil:
			writes = append(writes, p.refreshOutdated(c.Outdated))
		case c.Source == nil, awaited[c.Source]:
			// A refresh would conflict with the pending write, admission would run
			// again, and the two would chase each other.
		case c.Floats && c.AsOf.Before(need):
			writes = append(writes, p.askAt(model.Earliest(batchEnd[c.Top], need.Add(maxBatches*p.QuietPeriod)), sourceTarget(c.Top)))
		case c.Unconfirmed:
			// Until it publishes the repository's revision, it is at work unasked.
			since := c.Top.Revised.Add(model.HeadStart)
			if c.Source.ParentRevision != c.Top.Revision && !c.Source.Failed {
				since = c.Top.Revised.Add(p.QuietPeriod)
			}
			writes = append(writes, p.askWithBackoff(since, model.RetriggerFor, sourceTarget(c.Source)))
		}
	}
	return writes
}

// refreshOutdated asks a GitRepository to take in what it includes, which it would otherwise do only at its interval.
func (f *facts) refreshOutdated(source *model.Source) *planned {
	if source.Passive || source.Failed {
		return nil
	}
	return f.askWithBackoff(f.deliverers.InputsRevisedAt(source), model.RetriggerFor, sourceTarget(source))
}

// refreshAfterFailure keeps asking a source that had failed when its release was let go.
func (r *release) refreshAfterFailure() *planned {
	if c := r.chain; r.IsManaged() && r.Hold == nil && c.Failed && c.Floats {
		return r.askAfterLift(r.Lift, sourceTarget(c.Top))
	}
	return nil
}
