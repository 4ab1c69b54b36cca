package delivery

import (
	"cmp"
	"slices"
	"time"

	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// CheckSlack lets a wait outlast the poll that follows a release turning Ready.
const CheckSlack = time.Second

func (t *Table) addKustomizations() {
	t.cycles, t.progressAt = map[model.Ref][]*graph.Kustomization{}, map[string]time.Time{}
	for _, k := range t.graph.Kustomizations {
		if k.Cycle != nil && !slices.ContainsFunc(k.Cycle, func(other *graph.Kustomization) bool { return other.Source != k.Source }) {
			t.cycles[k.Source] = k.Cycle
		}
	}
	for _, k := range t.graph.Kustomizations {
		d := t.addKustomization(k)
		if at := t.inputsChangedAt(k); !at.IsZero() && !k.Began.After(at) {
			d.InputsChangedAt = at
		}
		d.Outdated = t.outdated(k.Artifact)
		d.Failure = failureOf(d)
		d.State, d.activity = stateOf(k, d)
		t.progressAt[k.Shard] = model.Latest(t.progressAt[k.Shard], t.progressOf(d))
	}
	for _, k := range t.graph.Kustomizations {
		d := t.Kustomization(k)
		if d.State == Done || d.State == Suspended {
			d.doneAt = t.doneAt(k)
		}
		d.Wait, d.Last = t.waitForKustomization(d), t.lastApply(k)
	}
}

// doneAt counts a later pass at the same revision only if that has inputs which can change meanwhile.
func (t *Table) doneAt(k *graph.Kustomization) time.Time {
	if at := k.AppliedAt(); !k.Began.After(at) || t.inputsChangedAt(k).IsZero() {
		return at
	}
	return k.Seen
}

// progressOf is when a Kustomization last gave a sign that its worker will come free.
func (t *Table) progressOf(d *Deliverer) time.Time {
	k := d.Kustomization
	at := k.Seen
	if k.Stage == model.StageApplying && d.State != Suspended {
		at = model.Latest(at, t.now)
	}
	for _, n := range k.MaybeChecked {
		if r := t.graph.ReleaseAt(n); k.Stage == model.StageChecking && r != nil && r.Passes() {
			at = model.Latest(at, r.Seen.Add(CheckSlack))
		}
	}
	return at
}

// addKustomization finds why a Kustomization isn't Ready, after doing so for the dependencies that it waits for.
func (t *Table) addKustomization(k *graph.Kustomization) *Deliverer {
	d := t.all[k.AppliedNode]
	if d == nil {
		// A dependency that leads back here finds this cause.
		d = &Deliverer{Ref: k.Ref(), Kustomization: k, node: k.AppliedNode, NotReady: aboutCycle(k, model.ReasonKustomizationCycle, k.Cycle)}
		t.all[k.AppliedNode] = d
		d.NotReady, d.Via = t.whyNotReady(k)
	}
	return d
}

func because(k *graph.Kustomization, reason model.Reason, object model.Ref) *model.Cause {
	return &model.Cause{Reason: reason, Group: k.Group, Object: object}
}

func aboutCycle(k *graph.Kustomization, reason model.Reason, cycle []*graph.Kustomization) *model.Cause {
	cause := because(k, reason, k.Ref())
	cause.Detail = model.Some(cycle)
	return cause
}

// whyQueued names the cycle, if one keeps kustomize-controller from queuing any Kustomization for a new revision of this one's source.
func (t *Table) whyQueued(k *graph.Kustomization) *model.Cause {
	if cycle := t.cycles[k.Source]; cycle != nil && k.IsLeftBehind(k.Artifact) {
		return aboutCycle(k, model.ReasonKustomizationNotQueued, cycle)
	}
	return because(k, model.ReasonKustomizationQueued, k.Ref())
}

func (t *Table) whyNotReady(k *graph.Kustomization) (cause *model.Cause, via *Deliverer) {
	source := k.Artifact
	attempted := k.HasAttempted(source)
	own := func(reason model.Reason, message string) (*model.Cause, *Deliverer) {
		return &model.Cause{Reason: reason, Group: k.Group, Object: k.Ref(), Message: message}, nil
	}
	kept, refused := t.opts.KeptBack[k.Ref()]
	switch {
	case kept.Cause != nil && (attempted || k.Deleting):
		return kept.Cause, nil
	case k.Deleting:
		return cmp.Or(t.tearingDown(k), because(k, model.ReasonKustomizationDeleting, k.Ref())), nil
	case attempted && k.Stage == model.StageReady && (source == nil || k.Applied == source.Revision):
		return nil, nil
	case k.Suspended:
		return own(model.ReasonKustomizationSuspended, "")
	case k.Stage == model.StageApplying:
		return own(model.ReasonKustomizationApplying, "")
	case k.Stage == model.StageChecking && attempted:
		return own(model.ReasonKustomizationChecking, "")
	case k.Stage == model.StageChecking:
		return own(model.ReasonKustomizationBusy, "")
	case source == nil && k.NoArtifact && t.graph.Snapshot.Watched[k.Source.Kind]:
		return because(k, t.graph.Snapshot.Absence(k.Source), k.Source), nil
	case source != nil && source.Revision == "":
		return withoutArtifact(k), nil
	case k.Pending, refused, k.SourceHasArrived(source):
		// Whatever it came to last, it gets another pass.
	case k.Stage == model.StageBroken && k.Observed, k.Stage == model.StageFailed && attempted:
		return own(model.ReasonKustomizationFailed, k.Message)
	case k.Stage == model.StageUnhealthy && attempted:
		if cause := t.tearingDown(k); cause != nil {
			return cause, nil
		}
		return own(model.ReasonKustomizationUnhealthy, k.Message)
	}
	return t.behindDependencies(k)
}

func withoutArtifact(k *graph.Kustomization) *model.Cause {
	if !k.Artifact.Failed && !k.Artifact.Suspended {
		return because(k, model.ReasonSourceBehind, k.Source)
	}
	cause := because(k, model.ReasonNoArtifact, k.Source)
	if k.Source.Namespace == k.Namespace {
		cause.Message = k.Artifact.Message
	}
	return cause
}

// behindDependencies prefers a cause that somebody must mend.
func (t *Table) behindDependencies(k *graph.Kustomization) (first *model.Cause, firstVia *Deliverer) {
	for entry, dep := range k.Dependencies {
		if dep == nil {
			ref := model.Ref{Kind: model.KindKustomization, Key: k.DependsOn[entry].Key}
			return because(k, t.graph.Snapshot.Absence(ref), ref), nil
		}
		// An expression is evaluated only once Flux has refused.
		if passes, known := t.graph.EntryPasses(k, entry); passes || !known && k.Stage != model.StageWaiting {
			continue
		}
		via := t.addKustomization(dep)
		cause := via.NotReady
		switch {
		case cause == nil && k.DependsOn[entry].ReadyExpr != "":
			cause, via = because(k, model.ReasonReadyExpr, dep.Ref()), nil
		case cause == nil:
			cause = because(dep, model.ReasonKustomizationQueued, dep.Ref()) // The watch of its source is behind.
		case cause.Lasting():
			return cause, via
		}
		if first == nil || cause.IsControl() && !first.IsControl() {
			first, firstVia = cause, via
		}
	}
	if first == nil {
		return t.whyQueued(k), nil
	}
	return first, firstVia
}

// failureOf returns what would keep a Kustomization from applying until somebody acts, or nil.
// One that only tries again what has failed, as at its interval, is still failing.
func failureOf(d *Deliverer) *model.Cause {
	switch cause := d.NotReady; {
	case d.Outdated != nil && d.Outdated.Failed:
		return because(d.Kustomization, model.ReasonSourceOutdated, d.Outdated.Ref)
	case cause == nil:
		return nil
	case cause.Lasting(), cause.IsControl(), cause.Reason == model.ReasonReadyExpr, cause.Reason == model.ReasonUnseen:
		return cause
	}
	for link, depth := d, 0; link != nil && depth <= maxDeliverers; link, depth = link.Via, depth+1 {
		switch k := link.Kustomization; {
		case !k.IsRetrying(k.Artifact), len(k.Refused.Edits) > 0:
		case k.Outcome != model.StageUnhealthy && k.Stage != model.StageChecking:
			return because(k, model.ReasonKustomizationFailed, k.Ref())
		case k.Outcome == model.StageUnhealthy && link != d:
			return because(k, model.ReasonKustomizationUnhealthy, k.Ref())
		}
	}
	return nil
}

func stateOf(k *graph.Kustomization, d *Deliverer) (State, activity) {
	source := k.Artifact
	// One that waits keeps the revision of its last pass, even if a restart cut that short before it applied.
	cutShort := k.Stage == model.StageWaiting && k.Applied != k.Attempted && source != nil && k.DeliveredAt.Before(source.Revised)
	applied, rebuilds := k.HasAttempted(source) && !k.FailedToApply() && !cutShort, !d.InputsChangedAt.IsZero()
	switch {
	case k.Suspended, k.Deleting:
		return Suspended, 0
	case k.Stage == model.StageApplying && (d.Failure == nil || rebuilds || k.Outcome == model.StageUnhealthy):
		return Pending, applying
	case k.Stage == model.StageApplying:
		return Failed, 0
	case source != nil && !source.Observed && !source.Failed && !source.Suspended:
		return Pending, waiting // Its source has a new spec, such as another tag.
	case d.Outdated != nil && d.Outdated.Failed:
		return Failed, 0
	case d.Outdated != nil:
		return Pending, waiting
	case source == nil, source.Revision == "", applied && !rebuilds:
		return Done, 0
	case k.Stage == model.StageChecking && !rebuilds, k.IsAskedInCheck():
		return Pending, busy
	case rebuilds && k.Stage != model.StageWaiting && k.Stage != model.StageBroken:
		return Pending, queued
	case d.Failure != nil:
		return Failed, 0
	case d.NotReady.Reason == model.ReasonKustomizationQueued, d.NotReady.Reason == model.ReasonKustomizationNotQueued:
		return Pending, queued
	default:
		return Pending, waiting
	}
}

func (t *Table) waitForKustomization(d *Deliverer) model.Wait {
	k := d.Kustomization
	var cause *model.Cause
	switch {
	case d.State != Pending:
		return model.Wait{}
	case d.activity == applying:
		return model.Wait{Cause: because(k, model.ReasonKustomizationApplying, d.Ref)}
	case d.Outdated != nil:
		return model.Wait{Cause: because(k, model.ReasonSourceBehind, d.Outdated.Ref)}
	case d.activity == waiting:
		return model.Wait{Cause: because(k, model.ReasonKustomizationWaiting, d.Ref)}
	case d.activity == busy:
		cause = because(k, model.ReasonKustomizationBusy, d.Ref)
	case !d.InputsChangedAt.IsZero() && !k.Pending && k.Stage != model.StageWaiting:
		cause = because(k, model.ReasonInputsChanged, d.Ref)
	case d.NotReady != nil && d.NotReady.Reason == model.ReasonKustomizationNotQueued:
		cause = d.NotReady
	default:
		cause = because(k, model.ReasonKustomizationQueued, d.Ref)
	}
	since := model.Latest(t.QueuedSince(k), model.Latest(d.InputsChangedAt, t.opts.KeptBack[d.Ref].OpenedAt))
	return model.Wait{Cause: cause, Since: since, Until: since.Add(model.HealthPoll)}
}

// QueuedSince is since when a Kustomization has had work to do, with no sign of a worker coming free.
func (t *Table) QueuedSince(k *graph.Kustomization) time.Time {
	if k.Artifact == nil {
		return t.progressAt[k.Shard]
	}
	return model.Latest(t.progressAt[k.Shard], k.Artifact.Revised)
}

// lastApply is zero until a Kustomization has taken up its source's present revision.
func (t *Table) lastApply(k *graph.Kustomization) Delivery {
	switch {
	case k.Artifact == nil || k.Attempted != k.Artifact.Revision:
		return Delivery{}
	case k.IsApplyingNewRevision():
		return Delivery{k.Source, k.Artifact.Revised, t.now}
	default:
		return Delivery{k.Source, k.Artifact.Revised, k.DeliveredAt}
	}
}
