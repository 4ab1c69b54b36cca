package order

import (
	"time"

	"github.com/fluxwave/fluxwave/internal/order/delivery"
	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// summary is what a set of releases means to one that comes after them all.
// Each node's is made from those of the nodes that it waits for, so no chain of
// predecessors is walked twice.
type summary struct {
	history
	// waveBlocker is the blocker as a later wave meets it: only waves pass an optional failure, or wait for health with no soak.
	waveBlocker *model.Cause
	// via is the direct predecessor on the way to the blocker.
	via *model.Release

	arrival arrival
	// quietAt is when the last delivery to them was seen to end, and currentAt when the last was seen current.
	quietAt, currentAt time.Time
	// openedAt is when a control last let one of them go on for good, and reopenedAt when a window or a slot last did for a while.
	openedAt, reopenedAt time.Time
	// unsettled is what their deliverers have yet to do, and behind their sources.
	unsettled, behind *model.Wait
	// deadlocked is what a deliverer has yet to do that waits for one of them. It is unsettled for the first successor that it doesn't wait for.
	deadlocked *model.Wait
	// undelivered is a failure of one of those.
	undelivered *model.Cause
	// underWay is the longest wait for one of them, were they optional. optional is the same for those that are.
	underWay, optional *model.Wait
	// polls counts the levels of optional predecessors. Flux alone spends a poll on each.
	polls int
	// stalest is the floating chain that was refreshed the longest ago, and
	// stalestMoving the same among the chains that inherited order refreshes.
	stalest, stalestMoving *delivery.Chain
}

// history is the part of a summary that matters to a release after its own lift too.
type history struct {
	// step is the length of the longest chain among them.
	step int
	// ordered is false if they are all optional.
	ordered bool
	// blocker is the root cause for which they aren't all current.
	blocker *model.Cause
	// deployedAt is their last Helm action, and liftedAt the last that a lift led to.
	deployedAt, liftedAt time.Time
	// lastBegun is the one whose change was last seen to reach Helm.
	lastBegun *graph.Release
}

// add leaves out the blockers, the deadlock and the stalest chains, which depend on the arc.
func (s *summary) add(other *summary) {
	s.step, s.ordered, s.polls = max(s.step, other.step), s.ordered || other.ordered, max(s.polls, other.polls)
	s.underWay, s.optional = model.Longer(s.underWay, other.underWay), model.Longer(s.optional, other.optional)
	s.arrival.add(other.arrival)
	s.quietAt = model.Latest(s.quietAt, other.quietAt)
	s.currentAt = model.Latest(s.currentAt, other.currentAt)
	s.openedAt, s.reopenedAt = model.Latest(s.openedAt, other.openedAt), model.Latest(s.reopenedAt, other.reopenedAt)
	s.deployedAt = model.Latest(s.deployedAt, other.deployedAt)
	s.liftedAt = model.Latest(s.liftedAt, other.liftedAt)
	s.lastBegun = lastBegun(s.lastBegun, other.lastBegun)
	s.unsettled = model.Longer(s.unsettled, other.unsettled)
	s.behind = model.Longer(s.behind, other.behind)
	s.undelivered = model.MoreSevere(s.undelivered, other.undelivered)
}

// sumUpPredecessors needs the summaries of all that the node waits for.
func (p *pass) sumUpPredecessors(n graph.Node) (sum summary) {
	for to := range p.graph.Predecessors(n) {
		pred := &p.summaries[to]
		sum.add(pred)
		if p.deliverers.ShareADeadlock(n, to) {
			sum.deadlocked = model.Longer(sum.deadlocked, pred.deadlocked)
		} else {
			sum.unsettled = model.Longer(sum.unsettled, pred.deadlocked)
		}
		if p.mayRefresh(n, to) {
			stalest := pred.stalest
			if p.graph.KustomizationAt(to) != nil {
				stalest = pred.stalestMoving
			}
			sum.stalest, sum.stalestMoving = delivery.Staler(sum.stalest, stalest), delivery.Staler(sum.stalestMoving, pred.stalestMoving)
		}
		blocker, via := pred.blocker, pred.via
		if r := p.releaseAt(to); r != nil {
			if via = r.Release.Release; p.graph.IsWave(n) {
				blocker, sum.currentAt = pred.waveBlocker, model.Latest(sum.currentAt, r.healthyAt())
			}
		}
		if model.MoreSevere(sum.blocker, blocker) != sum.blocker {
			sum.blocker, sum.via = blocker, via
		}
	}
	for _, to := range p.graph.Optional(n) {
		sum.addOptional(&p.summaries[to], p.graph.ReleaseAt(to) != nil)
	}
	return sum
}
