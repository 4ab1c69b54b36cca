package model

import (
	"cmp"
	"time"
)

// Observation notes when things were seen to change. Flux's own timestamps have
// whole seconds and come from other clocks, and neither will do for waits of a
// second or less. It writes into the new copy, which nobody reads before it is stored.
type Observation struct {
	Now time.Time
	// Initial is true for an object that was there before the watch began.
	Initial bool
	// Brief is for a command. It takes such an object's word for its times, to
	// see it as a watcher does that has been running all along.
	Brief bool
}

func (at Observation) trusts() bool { return at.Initial && at.Brief }

// Release fills in the times of a new copy. old is the copy before, or nil.
func (at Observation) Release(old, r *Release) *Release {
	if at.Initial && r.Released {
		r.DeployedAt, r.deployed = r.ActedAt, r.Revision
	}
	if at.Initial {
		r.ControlsSeen = r.Lift.At // A freeze that has left no trace may have kept it until then.
	}
	if at.trusts() {
		return r
	}
	r.Seen = at.Now
	if old != nil && old.Observed == r.Observed && old.Ready == r.Ready && old.Revision == r.Revision && old.Suspended == r.Suspended {
		r.Seen = old.Seen
	}
	r.MarkedAt, r.markedGeneration = at.Now, r.Generation
	if old != nil {
		r.HeldAt, r.WrittenAt, r.HeldFor, r.ActingAt = old.HeldAt, old.WrittenAt, old.HeldFor, old.ActingAt
		r.Change, r.DeployedAt, r.deployed = old.Change, old.DeployedAt, old.deployed
		if old.Lift.ID == r.Lift.ID && old.holdID() == r.holdID() {
			r.MarkedAt, r.markedGeneration = old.MarkedAt, old.markedGeneration
		}
		r.SpecAt, r.ControlsSeen = old.SpecAt, old.ControlsSeen
		if old.Controls.equal(r.Controls) {
			r.Controls.Windows = old.Controls.Windows // They remember their searches.
		} else {
			r.ControlsSeen = at.Now
		}
		at.noteChange(old, r)
	}
	if r.Observed || r.AttemptedGeneration == r.Generation {
		r.SpecAt = time.Time{}
	} else if r.SpecAt.IsZero() {
		r.SpecAt = at.Now
	}
	if r.Change.UnderWay() && r.Phase != PhaseActing {
		r.Change.EndedAt = at.Now
	}
	if r.Phase == PhaseActing && (old == nil || old.Phase != PhaseActing || old.AttemptedGeneration != r.AttemptedGeneration) {
		r.ActingAt = at.Now
	}
	if !at.Initial && r.Phase == PhaseReady && r.Revision != r.deployed {
		r.DeployedAt, r.deployed = at.Now, r.Revision
	}
	at.noteHold(old, r)
	return r
}

func (r *Release) holdID() string {
	if r.Hold == nil {
		return ""
	}
	return r.Hold.ID
}

func (at Observation) noteHold(old, r *Release) {
	var before *Hold
	if old != nil && !old.Suspended && old.AttemptedGeneration == r.AttemptedGeneration {
		before = cmp.Or(old.Hold, old.lifted)
	}
	hold := r.Hold
	if hold == nil {
		if r.lifted = nil; r.Phase == PhaseQueued {
			r.lifted = before
		}
		return
	}
	hold.Seen, hold.Renewed, hold.gatedAt = at.Now, at.Now, at.Now
	if before != nil {
		hold.firstAt, hold.FirstSeen = before.Since(), before.Began()
	}
	if old != nil {
		hold.OvertakesLift = !hold.InEffect && (old.lifted != nil || old.Hold != nil && old.Hold.OvertakesLift)
	}
	if old != nil && old.Hold != nil {
		if hold.gatedAt = old.Hold.gatedAt; old.Hold.ID == hold.ID {
			hold.Seen, hold.Renewed, hold.firstAt, hold.FirstSeen = old.Hold.Seen, old.Hold.Renewed, old.Hold.firstAt, old.Hold.FirstSeen
		} else if old.Hold.At.Equal(hold.At) {
			hold.Seen = old.Hold.Seen
		}
	}
	if r.HeldAt, r.HeldFor = hold.Seen, hold.AwaitsValues; !hold.ChartOnly && !hold.Again {
		r.WrittenAt = hold.Seen
	}
}

func (at Observation) noteChange(old, r *Release) {
	newChart, newValues := old.Attempted != r.Attempted, old.AttemptedValues != r.AttemptedValues
	switch {
	case !newChart && !newValues:
		return
	case old.Attempted != "" && !wasLifted(old, r), at.gotPastAHold(old, r):
		r.Change = Change{ArrivedAt: at.Now, LiftedAt: at.Now, BeganAt: at.Now, Unheld: true, ValuesOnly: !newChart}
	default:
		r.Change = Change{ArrivedAt: r.HeldAt, LiftedAt: r.MarkedAt, BeganAt: at.Now, ValuesOnly: !newChart}
	}
	r.Change.Upgrade, r.Change.SpecAt = old.Revision > 0, old.SpecAt
}

// wasLifted reports whether a hold lies between two attempts. Each hold and each lift makes a new generation.
func wasLifted(old, r *Release) bool {
	return old.AttemptedGeneration != r.AttemptedGeneration && old.AttemptedGeneration < r.markedGeneration
}

// gotPastAHold reports whether a new attempt has what a standing hold was made for.
// helm-controller reads a release from its cache, but its chart and values live, so
// a pass that is slow, or whose watch lags, has no gate.
func (at Observation) gotPastAHold(old, r *Release) bool {
	if old.Hold == nil || r.Hold == nil || at.Now.Sub(old.Hold.gatedAt) <= ValuesDelay {
		return false
	}
	return old.Hold.ChartOnly && old.Attempted != r.Attempted || old.Hold.ForValues
}

// Namespace is as [Observation.Release].
func (at Observation) Namespace(old, ns *Namespace) *Namespace {
	if old != nil && old.Controls.equal(ns.Controls) {
		ns.ControlsSeen = old.ControlsSeen
	} else if old != nil {
		ns.ControlsSeen = at.Now
	}
	return ns
}

// Kustomization is as [Observation.Release].
func (at Observation) Kustomization(old, k *Kustomization) *Kustomization {
	before := cmp.Or(old, &Kustomization{})
	k.Refused = at.refused(before.Refused, k.Refused, before.Generation == k.Generation && before.Attempted == k.Attempted && before.Deleting == k.Deleting, k.Stage == StageApplying)
	if k.Deleting && k.Refused.Since.IsZero() {
		k.Refused.Since = at.Now
	}
	if at.Initial {
		// What happened before is no news, so those times stay the object's own.
		k.Began, k.Ended, k.ChangedAt, k.delivered = cmp.Or(k.Began, k.Seen), k.Seen, k.Seen, delivered{k.Applied, k.Generation}
		// Of one that waits, its history tells whether the last apply failed, but not whether that failure still stands.
		if k.Stage != StageWaiting {
			k.Outcome, k.endedWith = k.Stage, k.Attempted
		}
		if k.Stage.hasApplied() {
			k.delivered.revision = k.Attempted
		}
		if !at.Brief {
			k.Seen, k.Ended = at.Now, k.Ended.Add(TimestampUnit) // As for a source's artifact, below.
		}
		if at.noteAnswer(k); k.Stage == StageChecking {
			k.hurried = k.delivered // It may be the pass that an earlier watcher asked for.
		}
		// Whole seconds can't tell who built before whom. A watcher that may have missed it asks again, to be safe.
		if !at.Brief && at.Now.Sub(k.DeliveredAt) < RetriggerFor {
			k.RebuiltAt = Earliest(k.DeliveredAt.Add(TimestampUnit), at.Now)
		}
		return k
	}
	if old == nil {
		old = &Kustomization{Seen: at.Now, Began: at.Now, ChangedAt: at.Now}
	}
	k.Seen, k.Began, k.Outcome, k.Ended, k.endedWith = old.Seen, old.Began, old.Outcome, old.Ended, old.endedWith
	k.ChangedAt, k.DeliveredAt, k.delivered, k.RebuiltAt = old.ChangedAt, old.DeliveredAt, old.delivered, old.RebuiltAt
	at.noteCheck(old, k)
	if old.Digest != k.Digest {
		if k.RebuiltAt = at.Now; old.Stage == StageChecking {
			k.RebuiltAt = old.Seen
		}
	}
	if old.Outcome == StageFailed && !old.Stage.hasApplied() && k.Stage.hasApplied() {
		k.RebuiltAt = at.Now // A pass that failed has recorded the digest already.
	}
	if old.Stage != k.Stage || old.Observed != k.Observed || old.Attempted != k.Attempted || old.Applied != k.Applied {
		k.Seen = at.Now
	}
	if old.Stage != k.Stage && k.Stage == StageApplying {
		k.Began = at.Now
	} else if !old.Answered.Equal(k.Answered) {
		at.noteAnswer(k)
	}
	if old.Stage != k.Stage && (k.Stage == StageReady || k.Stage.HasFailed()) {
		k.Outcome, k.Ended, k.endedWith = k.Stage, at.Now, k.Attempted
	}
	if old.Generation != k.Generation || old.Applied != k.Applied || old.Outcome.HasFailed() && k.Outcome == StageReady {
		k.ChangedAt = at.Now
	}
	if now := (delivered{k.Attempted, k.Generation}); k.Stage.hasApplied() && k.Observed && now != k.delivered {
		k.DeliveredAt, k.delivered = at.Now, now
	}
	return k
}

// refused carries a refusal through the passes that try the same change again, which hide it in the status.
func (at Observation) refused(old, now Refused, same, applying bool) Refused {
	switch {
	case same && applying:
		return old
	case same && now.Unanswered == old.Unanswered && now.Any() == old.Any():
		now.Since = old.Since
	case now.Any():
		now.Since = at.Now
	}
	return now
}

// noteAnswer takes an answered request as the sign of a pass that may have gone unseen.
func (at Observation) noteAnswer(k *Kustomization) {
	if k.Stage != StageWaiting {
		k.Began = Latest(k.Began, Earliest(k.Answered, at.Now))
	}
}

// Source is as [Observation.Release].
func (at Observation) Source(old, s *Source) *Source {
	if at.trusts() {
		return s
	}
	s.Seen = at.Now
	if at.Initial {
		// The artifact's time has lost its fraction, and may be by a clock that is ahead.
		if s.Revised = s.Revised.Add(TimestampUnit); s.Revised.After(at.Now) {
			s.Revised, s.Fetched = at.Now, time.Time{}
		}
		return s
	}
	if old == nil {
		old = &Source{}
	}
	revised, answered := old.Revision != s.Revision, !old.Answered.Equal(s.Answered) || old.Pending && !s.Pending
	s.Revised, s.Fetched, s.BuiltFrom, s.RepackedAt = old.Revised, old.Fetched, old.BuiltFrom, old.RepackedAt
	if s.SpecAt = old.SpecAt; old.Observed && !s.Observed {
		s.SpecAt = at.Now
	} else if old.Observed && revised {
		s.SpecAt = time.Time{}
	}
	if !revised && old.Digest != s.Digest {
		s.RepackedAt = at.Now
	}
	if revised {
		s.Revised, s.Fetched = at.Now, at.Now
		if answered && !s.Answered.IsZero() && s.Answered.Before(at.Now) {
			s.Fetched = s.Answered
		}
	}
	// Each of these is written only at the end of a pass.
	if revised && s.Revision != "" || answered || s.Observed && !old.Observed {
		s.BuiltFrom = s.ParentRevision
	} else {
		s.Recovering = !s.Failed && (old.Failed || old.Recovering)
	}
	if !revised && old.Serves == s.Serves && old.Failed == s.Failed {
		s.Seen = old.Seen
	}
	return s
}
