package order

import (
	"time"

	"github.com/fluxwave/fluxwave/internal/order/control"
	"github.com/fluxwave/fluxwave/internal/order/delivery"
	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// release is a release in one decision. It learns of the verdicts on others only from a [summary].
type release struct {
	*graph.Release
	*facts
	chain    *delivery.Chain
	controls control.Status
	// arrival is how its own change arrived, and groupArrival how those of its whole group did.
	arrival      arrival
	groupArrival *arrival
	verdict      verdict
}

func newReleases(f *facts) []release {
	releases, groups := make([]release, len(f.graph.Releases)), map[model.Group]*arrival{}
	for i, placed := range f.graph.Releases {
		r := &releases[i]
		r.Release, r.facts, r.chain, r.controls = placed, f, f.deliverers.Chain(placed), f.moment.Status(placed)
		if r.groupArrival = groups[r.Group]; r.groupArrival == nil {
			r.groupArrival = &arrival{}
			groups[r.Group] = r.groupArrival
		}
		r.arrival = r.ownArrival()
		r.groupArrival.add(r.arrival)
	}
	return releases
}

// verdict is where one release stands.
type verdict struct {
	state State
	cause *model.Cause
	via   *model.Release
	// recheckAt is when time alone may change it.
	recheckAt time.Time
	// before is what its predecessors mean to it.
	before history

	// The rest is of a held release.
	stuck, lifts bool
	// mayBeIdle is true if a control keeps it back, and for all that the watcher knows Helm would do nothing.
	mayBeIdle bool
	// controls are those that keep it back itself.
	controls []*model.Cause
	// needsConfirmation is true if the view must be confirmed for it now.
	needsConfirmation bool
	// orderWarning is the worst of the conditions that have run out.
	orderWarning *model.Cause
	// clearAt is when its last predecessor was seen current.
	clearAt time.Time
	// freshAsOf is the time as of which it needs its sources refreshed, once it is quiet.
	freshAsOf time.Time
	// batchEnd is until when more holds may come to share that refresh.
	batchEnd time.Time
}

// judge returns where a release stands, and what it means to its successors.
func (r *release) judge(before *summary) (verdict, summary) {
	deliverers := r.deliverers.Known(r.Release)
	all := r.withOwnInputs(*before, deliverers)
	h := heldRelease{r, &all}
	if r.IsHeld() {
		// Each held release waits for its own possible deliverers, so they aren't passed on.
		possible := r.deliverers.Possible(r.Release)
		h.summary = new(all)
		h.add(&summary{quietAt: possible.DoneAt, unsettled: possible.Pending, undelivered: possible.Undelivered})
	}

	var v verdict
	if r.Hold != nil && !r.Suspended && !r.Deleting {
		v = h.judge()
		v.clearAt, v.freshAsOf = all.currentAt, h.refreshNeeded()
	} else {
		v = r.judgeStatus(before.blocker)
		v.recheckAt = model.Soonest(r.now, v.recheckAt, r.healthyAt())
		if unhealthy, known := r.unhealthy(); unhealthy != nil && known && v.cause != nil && v.cause.Reason == model.ReasonSoaking {
			v.cause = unhealthy
		}
	}
	if r.Hold != nil && r.chain.Floats {
		_, period := h.quietPeriod()
		v.batchEnd = r.Hold.Seen.Add(period)
	}
	if v.before = before.history; v.via == nil {
		v.via = before.via
	}
	if w := all.optional; w != nil && v.cause == w.Cause && r.graph.Release(w.Release) != nil {
		v.via = r.graph.Release(w.Release).Release
	}

	// A deliverer's failure bears on the successors only: Flux shows it, and the release's own change may be its fix.
	all.blocker, all.undelivered = model.MoreSevere(all.blocker, deliverers.Blocker), model.MoreSevere(all.undelivered, deliverers.Undelivered)
	return v, r.forSuccessors(&v, all)
}

// withOwnInputs adds a release's deliverers, sources and controls to the summary of its predecessors.
func (r *release) withOwnInputs(sum summary, deliverers delivery.Outlook) summary {
	own := summary{
		arrival: r.arrival, quietAt: deliverers.DoneAt, unsettled: deliverers.Pending,
		behind: r.chain.Behind, undelivered: model.MoreSevere(r.chain.Undelivered, r.unreadable()),
	}
	if r.IsHeld() && len(r.ComesAfter) > 0 {
		own.currentAt = r.kustomizationsReadyAt()
		own.quietAt = model.Latest(own.quietAt, own.currentAt)
	}
	own.openedAt, own.reopenedAt = r.openings()
	sum.add(&own)
	sum.deadlocked = model.Longer(sum.deadlocked, deliverers.Deadlocked)
	if r.chain.Floats {
		sum.stalest = delivery.Staler(sum.stalest, r.chain)
	}
	if r.chain.Moves() {
		sum.stalestMoving = delivery.Staler(sum.stalestMoving, r.chain)
	}
	return sum
}

// forSuccessors adds a release itself to the summary that it was judged by.
func (r *release) forSuccessors(v *verdict, sum summary) summary {
	sum.step, sum.ordered, sum.underWay = sum.step+1, true, model.Longer(sum.underWay, r.whileUnderWay(v.cause))
	sum.lastBegun = lastBegun(sum.lastBegun, r.Release)
	sum.currentAt = model.Latest(sum.currentAt, r.Seen)
	if r.Soak > 0 && (v.state == StateCurrent || v.cause != nil && v.cause.Reason == model.ReasonSoaking) {
		sum.currentAt = model.Latest(sum.currentAt, r.SoakEnd())
	}
	if r.Released {
		sum.deployedAt = model.Latest(sum.deployedAt, r.ActedAt)
		if r.Lift.ID != "" && !r.ActedAt.Before(r.Lift.At.Truncate(model.TimestampUnit)) {
			sum.liftedAt = model.Latest(sum.liftedAt, r.ActedAt)
		}
	}
	// A chart that has yet to be attempted is waited for as a source is, with a timeout.
	if v.cause != nil && v.cause.Reason != model.ReasonChartNotAttempted {
		sum.blocker = model.MoreSevere(sum.blocker, v.cause)
	}
	sum.waveBlocker = sum.blocker
	if v.state == StateCurrent && !r.Optional {
		unhealthy, _ := r.unhealthy()
		if sum.waveBlocker = model.MoreSevere(sum.waveBlocker, unhealthy); r.Soak > 0 {
			sum.blocker, sum.currentAt = sum.waveBlocker, model.Latest(sum.currentAt, r.healthyAt())
		}
	}
	if r.Optional && sum.waveBlocker.Lasting() {
		sum.waveBlocker = nil
	}
	return sum
}

// result is the verdict as it is shown. Workloads that nobody has read count
// against a release only while they are awaited, by a later wave or for a slot.
func (r *release) result(awaited bool) Result {
	v := &r.verdict
	result := Result{
		Release: r.Release.Release, Group: r.Group, Wave: r.Wave, Step: v.before.step, Enabled: r.IsEnabled(), Managed: r.IsManaged(),
		State: v.state, Cause: v.cause, Via: v.via, Stuck: v.stuck, Awaited: v.controls,
		Grant: r.Grant, Uninstalls: r.Uninstalls(),
	}
	if r.Chart != nil && r.Chart.Serves {
		result.Serves = r.Chart.Revision
	}
	if v.state == StateCurrent {
		if cause, known := r.unhealthy(); cause != nil && (known || awaited) {
			result.State, result.Cause = StateProgressing, cause
		}
	}
	return result
}

func (r *release) findings() []model.Finding {
	findings := r.graph.Lint(r.Release)
	if breach := r.breach(); breach != nil {
		f := r.Finding(model.TopicOrderNotGuaranteed, breach)
		f.At = r.Change.BeganAt
		findings = append(findings, f)
	}
	if !r.ManageKustomizations && len(r.After) > 0 && r.IsManaged() {
		findings = append(findings, r.Invalid("annotation fluxwave.dev/after has no effect while the watcher runs with --kustomizations=false: turn that on, or remove the annotation"))
	}
	if r.controls.NeverOpen != nil {
		findings = append(findings, r.Finding(model.TopicInvalidSetting, r.controls.NeverOpen))
	}
	return findings
}
