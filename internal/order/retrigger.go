package order

import (
	"slices"
	"time"

	"github.com/fluxwave/fluxwave/internal/order/delivery"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// write starts a write to the release.
func (r *release) write(action Action) Write {
	return Write{Object: r.Ref(), Version: r.Version, Action: action}
}

// maintain returns the write that a release needs while it isn't waiting for a lift.
func (r *release) maintain() *planned {
	switch {
	case r.Deleting, r.Phase == model.PhaseActing && !r.Suspended && r.Hold == nil:
		// Any write could cancel a running action.
	case !r.IsManaged():
		if r.Marked {
			return &planned{Write: r.write(ActionLeave)}
		}
	case r.Suspended, r.Hold != nil:
	case r.Phase == model.PhaseWaiting:
		return r.unblock()
	case r.Phase == model.PhaseNoSource && r.chain.Source != nil && r.chain.Source.Revision != "":
		// While it is refreshed, a Stalled source looks ready. A pass in that moment
		// would give the new values to the old chart.
	case r.Phase == model.PhaseNoSource, r.Phase == model.PhaseFailed && r.Failure == model.FailedBeforeHelm:
		if r.verdict.state == StateFailed && !r.Stalled {
			return r.askAfterLift(r.Lift, releaseTarget(r))
		}
	}
	return nil
}

// restoreDependencies gives the author's entries back once the change that was let past
// them is deployed. One that fails keeps its pass for a while, since Flux would hide the error behind them.
func (r *release) restoreDependencies() *planned {
	if !r.PassesDependencies || !r.IsManaged() || r.Suspended || r.Deleting || r.Phase == model.PhaseActing || r.MayAct {
		return nil
	}
	restore := &planned{Write: r.write(ActionRepair)}
	if restore.ID = r.Lift.ID; r.Phase != model.PhaseReady || r.chain.Behind != nil {
		restore.due = r.Lift.At.Add(model.RetriggerFor)
	}
	return restore
}

// unblock wakes a release whose dependencies have arrived, or repairs the edge
// that it would wait on in vain.
func (r *release) unblock() *planned {
	var arrived time.Time
	if r.Lift.ID != "" {
		// A lift brings a pass unasked. The refusal may be from before it, and a request would meet that pass's action.
		arrived = r.MarkedAt.Add(model.MinBackoff)
	}
	all := true
	for _, key := range r.Edges {
		switch to := r.graph.Release(key); {
		case to != nil && to.Passes():
			arrived = model.Latest(arrived, to.Seen)
		case to != nil && r.MayHaveEdgeTo(to):
			all = all && r.Observed // An edge gates only changes.
		default:
			return r.repair()
		}
	}
	for _, dep := range r.DependsOn {
		to := r.graph.Release(dep.Key)
		if to == nil {
			return nil
		}
		arrived, all = model.Latest(arrived, to.Seen), all && (dep.Custom || to.Passes())
	}
	if !all {
		return nil
	}
	return r.askWithBackoff(arrived, model.RetriggerFor, releaseTarget(r))
}

// repair makes a new generation, and Flux takes that as leave to try a failed
// release again. So one that Flux gave up on waits until a retry is asked for.
func (r *release) repair() *planned {
	if r.Exhausted && !r.ForceOrResetPending {
		return nil
	}
	repair := r.write(ActionRepair)
	repair.ID, repair.Edges = r.Lift.ID, r.graph.Edges(r.Release)
	return &planned{Write: repair}
}

// retry gives a release that has failed a fresh attempt, if a predecessor
// has deployed something since, or if the webhook was the cause.
func (r *release) retry() *planned {
	if r.verdict.state != StateFailed || r.NeverRetry || !r.IsManaged() || r.Pending || r.MayAct || r.Phase == model.PhaseActing {
		return nil
	}
	deployed := r.verdict.before.deployedAt
	if r.Lift.ID == "" {
		deployed = r.verdict.before.liftedAt // What was deployed before the namespace was enabled is no reason to act.
	}
	switch {
	case r.verdict.before.blocker != nil, r.Failure != model.FailedBeforeHelm && r.ManageKustomizations && r.mayGetAChange():
		return nil
	case r.Exhausted && deployed.After(r.GaveUpAt) && deployed.After(model.Plausible(r.ResetAt, r.now)):
		return r.freshAttempt(PredecessorDeployed, deployed)
	case r.Unanswered:
		// This failure is fluxwave's, so it uses up no attempt. The backoff is for a webhook that answers only the dry run.
		attempt, last := r.freshAttempt(WebhookAnswers, r.Lift.At.Add(1)), model.Plausible(r.ResetAt, r.now)
		if last.After(r.Lift.At) {
			attempt.due = last.Add(min(last.Sub(r.Lift.At), model.RetriggerFor))
		}
		return attempt
	case !r.Exhausted && deployed.After(r.ReadyAt) && deployed.After(model.Plausible(r.Asked, r.now)):
		// A chart that doesn't render never stalls, nor does a release with the strategy
		// RetryOnFailure. Flux tries those again by itself, but only after minutes.
		write := r.write(ActionRetrigger)
		write.Token = model.Latest(r.now, deployed)
		return &planned{Write: write}
	default:
		return nil
	}
}

// freshAttempt has a token from no earlier than the given time. That is how a later decision knows that it was made.
func (r *release) freshAttempt(reason RetryReason, earliest time.Time) *planned {
	write := r.write(ActionRetry)
	write.RetryReason, write.Token = reason, model.Latest(r.now, earliest)
	return &planned{Write: write}
}

// mayGetAChange is true while the commit that changed a predecessor has yet to reach the release. It may be the fix.
func (r *release) mayGetAChange() bool {
	return r.chain.Behind != nil || slices.ContainsFunc(r.deliverers.Of(r.Release), func(d *delivery.Deliverer) bool {
		return d.Release == nil && d.State == delivery.Pending
	})
}

// revivalEnd is until when a release that Helm gave up waiting for may yet get a
// fresh attempt. It is zero for any other, and once it has had one.
func (r *release) revivalEnd() time.Time {
	if r.verdict.state != StateFailed || !r.Exhausted || !r.TimedOut || len(r.Workloads) == 0 ||
		!r.IsManaged() || r.NeverRetry || r.IgnoreHealth || r.ResetAt.After(r.Lift.At) {
		return time.Time{}
	}
	return r.GaveUpAt.Add(model.RetriggerFor)
}

// revive gives it that attempt once its workloads have turned healthy. Those that
// have been so for longer weren't what Helm waited for.
func (r *release) revive() *planned {
	if r.reached(r.revivalEnd()) || r.Pending || r.verdict.before.blocker != nil {
		return nil
	}
	if health, _ := r.health(); !health.Healthy || !health.Recovered && health.WrittenAt.Before(r.GaveUpAt.Add(-model.HealthPoll)) {
		return nil
	}
	return r.freshAttempt(WorkloadsHealed, r.Lift.At.Add(1))
}
