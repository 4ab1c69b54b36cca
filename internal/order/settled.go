package order

import "time"

const (
	// ValuesDelay is the longest that the webhook keeps a ConfigMap or Secret back
	// after the hold that it made for it.
	ValuesDelay = 500 * time.Millisecond
	// valuesTime is when that write is taken to be stored. fluxwave may not read
	// either kind, so it can't look.
	valuesTime = 2 * ValuesDelay
)

// surveyHolds notes what a release's verdict needs to know of the holds on
// releases that aren't its predecessors.
func (p *pass) surveyHolds() {
	p.groupArrival = make([]arrival, len(p.groups))
	p.awaited, p.batchEnd = map[Ref]bool{}, map[*Source]time.Time{}
	p.surveyDeliveries()
	for i := range p.members {
		m, this := &p.members[i], &p.nodes[i]
		held := m.Hold != nil && m.managed() && !m.Suspended
		this.by = p.deliveryOf(i, held)
		if held {
			this.wanted, this.heldAt = !m.Deleting, m.arrivedAt()
			if m.Hold.ForValues {
				this.quietAt = m.Hold.Seen.Add(valuesTime)
			}
		}
		p.groupArrival[m.group].add(this.arrival)
	}
}

// arrivedAt is when a held release's quiet period begins. The webhook keeps a
// new chart or new values back for a moment, and with them their writer's next change.
func (m *member) arrivedAt() time.Time {
	switch {
	case m.Hold.ForValues:
		return m.Hold.Seen.Add(ValuesDelay)
	case m.Hold.ChartOnly && m.source != nil:
		return latest(m.Hold.Seen, m.source.Revised)
	default:
		return m.Hold.Seen
	}
}

// quietPeriod returns the latest hold that a release must let pass, and for how long.
func (p *pass) quietPeriod(i int) (since time.Time, period time.Duration) {
	all := p.nodes[i].arrival
	all.add(p.groupArrival[p.members[i].group])
	if all.by == nil || all.by == anyDelivery {
		return all.heldAt, p.QuietPeriod
	}
	// Nothing else delivers to these releases, and it has finished.
	return all.heldAt, min(p.QuietPeriod, max(all.by.finishedAt.Sub(all.heldAt), 0)+watchLag)
}

// quiet reports whether the changes that came with a held release's own have
// had time to arrive, or else whether it has waited long enough for that.
func (p *pass) quiet(i int) (quiet, timedOut bool) {
	if since, period := p.quietPeriod(i); p.reached(latest(p.nodes[i].quietAt, since.Add(period))) {
		return true, false
	}
	return false, p.reached(p.settleDeadline(i))
}

// settleDeadline counts from when the release became clear: a Kustomization
// that waits for a slow predecessor is only as slow as that predecessor.
func (p *pass) settleDeadline(i int) time.Time {
	return latest(p.members[i].Hold.Seen, p.nodes[i].currentAt).Add(p.SettleTimeout)
}

// settled returns why a held release isn't settled, or else any wait that was given up.
func (p *pass) settled(i int) (cause, givenUp *Cause) {
	switch quiet, timedOut := p.quiet(i); {
	case timedOut:
		givenUp = p.cause(i, ReasonQuietPeriod, Ref{})
	case !quiet:
		return p.cause(i, ReasonQuietPeriod, Ref{}), nil
	}
	w := p.nodes[i].unsettled
	if w == nil {
		return nil, givenUp
	}
	deadline := p.settleDeadline(i)
	if !w.until.IsZero() {
		deadline = earliest(deadline, w.until)
	}
	if p.reached(deadline) {
		return nil, w.Cause
	}
	return w.Cause, nil
}
