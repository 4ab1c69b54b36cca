package order

import (
	"cmp"
	"slices"

	"github.com/fluxwave/fluxwave/internal/order/delivery"
	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// Pending is a change that has yet to reach a release. Until it has, the release's
// state is about the past, however good or bad it looks.
type Pending struct {
	Object model.Ref
	// Phrase says what the object has yet to do.
	Phrase string
	// Failed is true if it won't arrive unless a retry of Flux's succeeds.
	Failed bool
	// Commit is true if it is the commit that a user waits for.
	Commit bool
}

// Sentence names the object and what it has yet to do.
func (c Pending) Sentence() string {
	sentence := c.Object.String() + " " + c.Phrase
	if c.Failed {
		sentence += ": see `" + c.Object.EventsCommand() + "`"
	}
	return model.OneLine(sentence)
}

// find returns the release or the Kustomization that a reference names. Both may be nil.
func (f *facts) find(object model.Ref) (*graph.Release, *graph.Kustomization) {
	switch object.Kind {
	case model.KindHelmRelease:
		return f.graph.Release(object.Key), nil
	case model.KindKustomization:
		return nil, f.graph.Kustomization(object.Key)
	default:
		return nil, nil
	}
}

// deliverersOf returns what can change a release, a Kustomization or a ResourceSet. The last two are among their own.
func (f *facts) deliverersOf(object model.Ref) []*delivery.Deliverer {
	var own *delivery.Deliverer
	switch r, k := f.find(object); {
	case r != nil:
		return f.deliverers.Of(r)
	case k != nil:
		own = f.deliverers.Kustomization(k)
	case object.Kind == model.KindResourceSet:
		own = f.deliverers.ResourceSet(object.Key)
	}
	if own == nil {
		return nil
	}
	return append([]*delivery.Deliverer{own}, f.deliverers.Above(own)...)
}

// Deliverers returns the Kustomizations that can change a release, a ResourceSet or a Kustomization, which is one of its own.
func (d *Decision) Deliverers(object model.Ref) (found []*model.Kustomization) {
	for _, deliverer := range d.pass.deliverersOf(object) {
		if k := deliverer.Kustomization; k != nil {
			found = append(found, k.Kustomization)
		}
	}
	return found
}

// Sources returns what a release's chart comes from: its source, and above a HelmChart its repository.
func (d *Decision) Sources(r *model.Release) (found []*model.Source) {
	for source := d.pass.snapshot.Sources[r.Source]; source != nil; source = d.pass.snapshot.Sources[source.Parent] {
		found = append(found, source)
	}
	return found
}

// OnItsWay lists all that has yet to reach a release or a Kustomization.
func (d *Decision) OnItsWay(object model.Ref) (all []Pending) {
	var objects []model.Ref
	for _, deliverer := range d.pass.deliverersOf(object) {
		if deliverer.Release == nil {
			objects = append(objects, deliverer.Ref)
		}
	}
	for _, ref := range append(objects, object) {
		if pending := d.Pending(ref); pending != nil && !slices.Contains(all, *pending) {
			all = append(all, *pending)
		}
	}
	return all
}

// Pending returns nil if a Kustomization has applied its source's revision, a ResourceSet its spec, or a
// release has been tried with the newest that its sources know of.
func (d *Decision) Pending(object model.Ref) *Pending {
	switch r, k := d.pass.find(object); {
	case r != nil:
		return d.pass.releases[r.Node].unfetched()
	case k != nil:
		i := slices.IndexFunc(d.Kustomizations, func(r KustomizationResult) bool { return r.Kustomization == k.Kustomization })
		return unapplied(d.pass.deliverers.Kustomization(k), d.pass.waker.isExpected(k), i >= 0 && d.Kustomizations[i].MayRecover)
	case object.Kind == model.KindResourceSet:
		return unappliedSet(d.pass.deliverers.ResourceSet(object.Key))
	default:
		return nil
	}
}

const (
	yetToCatchUp = "has yet to catch up"
	yetToAnswer  = "has yet to answer a request to reconcile"
)

// unapplied leaves out the health checks: they wait for the very releases that a command does.
func unapplied(d *delivery.Deliverer, expected, mayRecover bool) *Pending {
	ks, stopped := d.Kustomization, d.NotReady.Lasting()
	source, revision := ks.Artifact, "its source's revision"
	if source != nil {
		revision = cmp.Or(source.Revision, revision)
	}
	switch {
	case ks.Suspended, ks.Deleting:
		return nil
	case ks.Stage == model.StageApplying:
		return &Pending{Object: ks.Ref(), Phrase: "is applying " + revision}
	case isFetching(source):
		return &Pending{Object: source.Ref, Phrase: yetToCatchUp}
	case ks.Pending && ks.Stage != model.StageChecking:
		return &Pending{Object: ks.Ref(), Phrase: yetToAnswer}
	case d.Outdated != nil && (expected || d.Outdated.Failed):
		return &Pending{Object: d.Outdated.Ref, Phrase: yetToCatchUp, Failed: d.Outdated.Failed}
	case !d.InputsChangedAt.IsZero() && expected:
		return &Pending{Object: ks.Ref(), Phrase: "has yet to build with its changed inputs"}
	case ks.HasAttempted(source) && !ks.FailedToApply():
		return nil
	case d.Via == nil && d.NotReady.IsControl():
		return &Pending{Object: ks.Ref(), Phrase: "has yet to apply " + revision + ", and " + awaitsControl(d.NotReady)}
	case ks.Stage == model.StageWaiting:
		return &Pending{Object: ks.Ref(), Phrase: "has yet to apply " + revision + ", and waits for its dependencies", Failed: stopped && !mayRecover}
	case stopped && ks.Stage.HasFailed():
		return &Pending{Object: ks.Ref(), Phrase: "can't apply " + revision, Failed: !mayRecover}
	default:
		return &Pending{Object: ks.Ref(), Phrase: "has yet to apply " + revision}
	}
}

// unappliedSet counts the health checks, since nothing is sure to tell them from the apply.
func unappliedSet(d *delivery.Deliverer) *Pending {
	switch {
	case d == nil, d.State == delivery.Suspended:
		return nil
	case d.State == delivery.Failed && d.Failure.IsControl():
		return &Pending{Object: d.Ref, Phrase: "has yet to apply, and " + awaitsControl(d.Failure)}
	case d.State == delivery.Failed:
		return &Pending{Object: d.Ref, Phrase: "can't apply its resources", Failed: true}
	case d.ResourceSet.Stage == model.StageApplying:
		return &Pending{Object: d.Ref, Phrase: "is applying its resources, or checking their health"}
	case d.State == delivery.Done:
		return nil
	case d.ResourceSet.Stage == model.StageWaiting:
		return &Pending{Object: d.Ref, Phrase: "has yet to apply, and waits for its dependencies"}
	default:
		return &Pending{Object: d.Ref, Phrase: "has yet to apply"}
	}
}

func awaitsControl(c *model.Cause) string {
	return "waits for a control of " + c.Object.String() + ": " + c.Reason.Control()
}

func (r *release) unfetched() *Pending {
	switch c := r.chain; {
	case r.Suspended:
		return nil
	case c.Blocker != nil:
		return &Pending{Object: c.Blocker.Object, Phrase: yetToCatchUp, Failed: true}
	case isFetching(r.Repository):
		return &Pending{Object: r.Repository.Ref, Phrase: yetToCatchUp}
	case isFetching(r.Chart), c.Behind != nil && c.Behind.Reason == model.ReasonSourceBehind && !c.Failed:
		return &Pending{Object: r.Source, Phrase: yetToCatchUp}
	case r.Pending:
		return &Pending{Object: r.Ref(), Phrase: yetToAnswer}
	case r.Exhausted && r.Phase == model.PhaseFailed && r.HasNewChart():
		return &Pending{Object: r.Ref(), Phrase: "has yet to attempt " + r.Chart.Revision}
	default:
		return nil
	}
}

func isFetching(s *model.Source) bool {
	return s != nil && !s.Suspended && !s.Passive && (s.Pending || !s.Serves && !s.Failed)
}
