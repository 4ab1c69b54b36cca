package order

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/fluxwave/fluxwave/internal/order/control"
	"github.com/fluxwave/fluxwave/internal/order/delivery"
	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// keptBack sums up each applier's refusals. A commit is applied whole, so one closed control keeps all of it back.
func keptBack(refusals []control.Refusal) map[model.Ref]delivery.KeptBack {
	all := make(map[model.Ref]delivery.KeptBack, len(refusals))
	for _, r := range refusals {
		kept := all[r.Applier]
		if kept.OpenedAt = model.Latest(kept.OpenedAt, model.Latest(r.OpenedAt, r.Since)); len(r.Closed) > 0 {
			kept.Cause = model.MoreSevere(kept.Cause, r.Closed[0])
		}
		all[r.Applier] = kept
	}
	return all
}

// resumeRefused asks each applier that may go on now. Flux would try again only after its retry interval.
func (p *pass) resumeRefused() (writes []*planned) {
	resume := func(t target, refused model.Refused) {
		switch kept, is := p.keptBack[t.object]; {
		case is && kept.Cause == nil:
			writes = append(writes, p.askWithBackoff(kept.OpenedAt, model.RetriggerFor, t))
		case refused.Unanswered:
			writes = append(writes, p.askWithBackoff(refused.Since, model.RetriggerFor, t))
		}
	}
	for _, k := range p.graph.Kustomizations {
		if !k.Suspended && !k.OptedOut && !k.RequestInManifest && (k.Deleting || k.Stage != model.StageApplying) {
			resume(kustomizationTarget(k.Kustomization), k.Refused)
		}
	}
	for _, s := range p.snapshot.ResourceSets {
		if !s.Suspended && s.Stage != model.StageApplying {
			resume(target{s.Ref(), s.Version, ActionRetrigger, s.Request}, s.Refused)
		}
	}
	return writes
}

// keepRecords brings each namespace's record up to date. A grant ends only in a confirmed view, since a
// late watch would hide a hold that it has yet to let go. The records that wait for that are returned too.
func (p *pass) keepRecords() (writes []*planned, unconfirmed []model.Key) {
	if !p.snapshot.Watched[model.KindRecord] {
		return nil, nil
	}
	records := map[string]*model.Record{}
	maps.Copy(records, p.snapshot.Records)
	for _, r := range p.refusals {
		if records[r.Namespace] == nil && len(r.Closed) > 0 {
			records[r.Namespace] = &model.Record{}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(records)) {
		record, key := records[name], model.Key{Namespace: name}
		edit := model.RecordEdit{Waiting: p.waitingIn(name, record.Waiting)}
		for _, g := range record.Grants {
			switch end, ends := p.endOfGrant(name, g); {
			case !ends:
			case !p.reached(end):
				writes = append(writes, &planned{due: end})
			case p.isConfirmed(key, end):
				edit.Ended = append(edit.Ended, g.ID)
			default:
				unconfirmed = append(unconfirmed, key)
			}
		}
		edit.Empty = len(edit.Waiting) == 0 && len(edit.Ended) == len(record.Grants)
		if edit.Empty && record.Version != "" || len(edit.Ended) > 0 || len(edit.Waiting)+len(record.Waiting) > 0 && !reflect.DeepEqual(edit.Waiting, record.Waiting) {
			object := model.Ref{Kind: model.KindRecord, Key: key}
			writes = append(writes, &planned{Write: Write{Object: object, Version: record.Version, Action: ActionRecord, Record: &edit}})
		}
	}
	return writes, unconfirmed
}

// maxRecordedEdits keeps a record far below the size that a ConfigMap may have.
const maxRecordedEdits = 200

// waitingIn returns what a record should say. An entry stays as it is through Flux's retries, each of which may meet another object first.
func (p *pass) waitingIn(namespace string, recorded []model.Refusal) (waiting []model.Refusal) {
	for _, was := range recorded {
		if k := p.graph.Kustomization(was.Applier.Key); k != nil && k.UID == was.UID && !k.Deleting && !k.Suspended && (k.Stage == model.StageApplying || k.Refused.Any() && k.Built != k.Attempted) {
			waiting = append(waiting, was) // Only the end of its pass will tell.
		}
	}
	for _, r := range p.refusals {
		isOf := func(other model.Refusal) bool { return other.Applier == r.Applier }
		now, i := *r.Refusal, slices.IndexFunc(recorded, isOf)
		now.ParentRevision = ""
		switch {
		case r.Namespace != namespace, slices.ContainsFunc(waiting, isOf), i < 0 && len(r.Closed) == 0:
		case i >= 0 && recorded[i].Pass == now.Pass && now.Edits[0].Verb != model.VerbDelete:
			waiting = append(waiting, recorded[i])
		default:
			// Whether it is destructive must show in what is left.
			now.Edits = slices.SortedStableFunc(slices.Values(now.Edits), model.CompareEdits)[:min(len(now.Edits), maxRecordedEdits)]
			waiting = append(waiting, now)
		}
	}
	slices.SortFunc(waiting, func(a, b model.Refusal) int { return model.CompareRefs(a.Applier, b.Applier) })
	return waiting
}

// endOfGrant returns when a grant ends, unless its commit is still on its way. The quiet period covers what that has just set going.
func (p *pass) endOfGrant(namespace string, g *model.Grant) (end time.Time, ends bool) {
	end = model.Plausible(g.At, p.now)
	if len(g.Seen) == 0 && g.Revision == "" {
		return end.Add(model.RetriggerFor), true // Nothing here shows how far a Kustomization of another cluster has come.
	}
	for _, r := range p.refusals {
		if r.Namespace == namespace && control.Covers(g, r.Pass) {
			return end, false
		}
	}
	for _, k := range p.graph.Kustomizations {
		seen := slices.ContainsFunc(g.Seen, func(seen model.Pass) bool { return seen.UID == k.UID })
		d := p.deliverers.Kustomization(k)
		switch served := isServed(k, g); {
		case !served && !seen, d.State == delivery.Suspended:
			continue
		case d.State == delivery.Pending, k.Refused.Any() && k.Built != k.Attempted:
			return end, false // A later commit may yet build to the manifests that were seen.
		case served && !hasApplied(k) && (d.State != delivery.Failed || d.Failure.IsControl() || slices.Contains(k.Namespaces, namespace)):
			return end, false
		}
		end = model.Latest(end, k.AppliedAt())
	}
	for i := range p.releases {
		r := &p.releases[i]
		if r.Namespace != namespace || !r.IsManaged() || r.Suspended {
			continue
		}
		if r.Grant == g && (r.Hold != nil || r.AwaitsHelm()) || r.Hold == nil && r.chain.Behind != nil && !r.chain.Failed {
			return end, false
		}
		if r.Chart != nil {
			end = model.Latest(end, r.Chart.Revised)
		}
	}
	return end.Add(p.QuietPeriod), true
}

// hasApplied is true of a Kustomization whose status shows its source's revision applied, healthy or not.
func hasApplied(k *graph.Kustomization) bool {
	return k.Applied == k.Artifact.Revision || k.HasAttempted(k.Artifact) && (k.Stage == model.StageChecking || k.Stage == model.StageUnhealthy)
}

// isServed is true of a Kustomization that a grant is for, and whose source has its commit.
func isServed(k *graph.Kustomization, g *model.Grant) bool {
	return k.Artifact != nil && (g.Applier == model.Ref{} || g.Applier == k.Ref()) &&
		model.Pass{Revision: k.Artifact.Revision, Origin: k.Artifact.Origin}.IsOf(g.Revision)
}
