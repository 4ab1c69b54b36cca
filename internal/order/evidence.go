package order

import (
	"cmp"
	"slices"
	"time"

	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// maxScopes is the number of namespaces above which a kind is listed in all at once.
const maxScopes = 4

// NeededEvidence is the evidence that a decision lacks.
type NeededEvidence struct {
	// Unconfirmed wait for a confirmation, which must cover Scopes. They are keys of [model.Evidence.Confirmed].
	Unconfirmed []model.Key
	Scopes      []Scope
	// Writes are all that held releases wait for, stored or not.
	Writes []model.ValuesWrite
}

// Scope is a kind's objects in one namespace or, for "", in all. A Namespace counts as being in itself.
type Scope struct {
	Kind      model.Kind
	Namespace string
}

// stored is met when the values that the release was held for can be read.
func (h heldRelease) stored() answer {
	_, unstored := h.deliverers.StoredAt(h.Hold)
	if unstored == nil {
		return answer{}
	}
	return answer{cause: h.Because(model.ReasonValuesNotStored, unstored.Object), recheckAt: unstored.Until, runsOutAt: h.settleDeadline()}
}

// unconfirmed returns a cause unless the view is known to have been whole at a time.
// It never runs out: on a view that may be stale, the watcher decides nothing.
func (h heldRelease) unconfirmed(asOf time.Time) *model.Cause {
	if h.isConfirmed(h.Key, asOf) {
		return nil
	}
	cause := h.Because(model.ReasonUnconfirmed, model.Ref{})
	cause.Message = h.snapshot.Evidence.Failure
	return cause
}

func (f *facts) isConfirmed(key model.Key, asOf time.Time) bool {
	return f.snapshot.Evidence == nil || !f.snapshot.Evidence.Confirmed[key].Before(asOf)
}

// neededEvidence takes the records whose grants wait for a confirmation to end.
func (p *pass) neededEvidence(records []model.Key) (needed NeededEvidence) {
	scopes := map[model.Kind]map[string]bool{}
	add := func(kind model.Kind, namespace string) {
		if scopes[kind] == nil {
			scopes[kind] = map[string]bool{}
		}
		scopes[kind][namespace] = true
	}
	for _, record := range records {
		needed.Unconfirmed = append(needed.Unconfirmed, record)
		add(model.KindHelmRelease, record.Namespace)
		add(model.KindKustomization, "")
	}
	for i := range p.releases {
		r := &p.releases[i]
		if r.IsHeld() && !p.reached(r.Hold.Renewed.Add(model.WriteTimeout)) {
			needed.Writes = append(needed.Writes, r.Hold.AwaitsValues...)
		}
		if r.verdict.needsConfirmation {
			needed.Unconfirmed = append(needed.Unconfirmed, r.Key)
		}
		if p.demands[r.Node].confirmation || slices.Contains(records, model.Key{Namespace: r.Namespace}) {
			r.addScopes(add)
		}
	}
	for kind, namespaces := range scopes {
		if namespaces[""] || len(namespaces) > maxScopes {
			namespaces = map[string]bool{"": true}
		}
		for namespace := range namespaces {
			needed.Scopes = append(needed.Scopes, Scope{kind, namespace})
		}
	}
	slices.SortFunc(needed.Scopes, func(a, b Scope) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace))
	})
	return needed
}

// addScopes adds where a change to a release could show, or a new member of its group.
func (r *release) addScopes(add func(kind model.Kind, namespace string)) {
	add(model.KindNamespace, r.Namespace) // It may have been frozen just before the change.
	if r.Group.Namespace == "" || r.slots.Pool(r.Release) != nil && r.Home.Group != "" {
		add(model.KindNamespace, "")
		add(model.KindHelmRelease, "")
	}
	if r.Kustomization != (model.Key{}) || len(r.After) > 0 {
		add(model.KindKustomization, "")
	}
	if r.snapshot.Watched[model.KindResourceSet] && (r.ResourceSet != model.Key{} || len(r.deliverers.Of(r.Release)) > 0) {
		add(model.KindResourceSet, "")
	}
	addInputs := func(source *model.Source) {
		for _, source := range r.snapshot.WithInputs(source) {
			for _, input := range source.Inputs {
				add(input.Kind, input.Namespace)
			}
		}
	}
	addRelease := func(r *graph.Release) {
		addInputs(r.Chart)
		add(model.KindHelmRelease, r.Namespace)
		add(r.Source.Kind, r.Source.Namespace)
		if r.Repository != nil {
			add(r.Repository.Kind, r.Repository.Namespace)
		}
	}
	addRelease(r.Release)
	for _, d := range r.deliverers.Of(r.Release) {
		if k := d.Kustomization; k != nil {
			add(model.KindKustomization, "")
			add(k.Source.Kind, k.Source.Namespace)
			addInputs(k.Artifact)
		} else if d.Release != nil {
			addRelease(d.Release)
		}
	}
}

// unreadable returns a cause if a release, or its order, comes from a kind that the watcher may not read.
func (r *release) unreadable() *model.Cause {
	if len(r.snapshot.Unreadable) == 0 {
		return nil
	}
	inputs, sources := []model.Ref{r.Source}, r.snapshot.WithInputs(r.Chart)
	if r.Chart != nil {
		inputs = append(inputs, r.Chart.Parent)
	}
	if r.Kustomization != (model.Key{}) {
		inputs = append(inputs, model.Ref{Kind: model.KindKustomization, Key: r.Kustomization})
	}
	if r.ResourceSet != (model.Key{}) {
		inputs = append(inputs, model.Ref{Kind: model.KindResourceSet, Key: r.ResourceSet})
	}
	if r.Owner != nil {
		inputs = append(inputs, r.Owner.Source)
		sources = append(sources, r.snapshot.WithInputs(r.Owner.Artifact)...)
	}
	for _, source := range sources {
		for _, input := range source.Inputs {
			inputs = append(inputs, input.Ref)
		}
	}
	if r.Hold != nil {
		for _, write := range r.Hold.AwaitsValues {
			inputs = append(inputs, write.Ref)
		}
	}
	for _, input := range inputs {
		if r.snapshot.Unreadable[input.Kind] {
			return r.Because(model.ReasonUnreadable, input)
		}
	}
	return nil
}
