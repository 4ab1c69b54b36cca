package order

import (
	"slices"
	"time"

	"github.com/fluxwave/fluxwave/internal/order/delivery"
	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// waker asks the Kustomizations that can go on, and would otherwise wait for a poll or an interval.
type waker struct {
	*facts
	upstreams map[*graph.Kustomization]upstream
	// followed has the managed ones and all that they wait for. needed has the same for those that a held release waits for.
	followed, needed map[*graph.Kustomization]bool
	// doubts ask for a pass that will show whether Flux skips a failed release.
	doubts []*planned
}

func newWaker(f *facts, releases []release, demands []demand) *waker {
	w := &waker{facts: f, upstreams: findUpstreams(f, releases), followed: map[*graph.Kustomization]bool{}, needed: map[*graph.Kustomization]bool{}}
	for _, k := range f.graph.Kustomizations {
		if w.isManaged(k) || w.ManageKustomizations && slices.ContainsFunc(k.Namespaces, w.isControlled) {
			w.follow(w.followed, k)
		}
	}
	need := func(deliverers []*delivery.Deliverer) {
		for _, d := range deliverers {
			if d.Kustomization != nil && d.State == delivery.Pending {
				w.follow(w.needed, d.Kustomization)
			}
		}
	}
	need(f.deliverers.PendingPossible())
	for _, r := range f.graph.Releases {
		if !demands[r.Node].wanted {
			continue
		}
		need(f.deliverers.Of(r))
		if k := r.Owner; k != nil && w.followed[k] && w.mayAsk(k) && mayHaveSkipped(k, r) {
			w.doubts = append(w.doubts, w.askOnce(r.ReadyAt.Add(2*model.TimestampUnit), kustomizationTarget(k.Kustomization)))
		}
		for _, key := range r.ComesAfter {
			if k := f.graph.Kustomization(key); k != nil && f.mayRefresh(r.Node, k.ReadyNode) {
				w.follow(w.needed, k)
			}
		}
	}
	return w
}

// mayHaveSkipped is true if a Kustomization passed its checks so close to a release's failure that whole seconds can't tell which came first.
func mayHaveSkipped(k *graph.Kustomization, r *graph.Release) bool {
	return r.Phase == model.PhaseFailed && k.Waits && k.Stage == model.StageReady && k.Ended.After(r.ReadyAt) && slices.Contains(k.Checked, r.Node)
}

func (w *waker) isManaged(k *graph.Kustomization) bool {
	return w.ManageKustomizations && k.Enabled && !k.OptedOut
}

// isControlled is true of a namespace whose Kustomizations wait for a control, wherever they lie. They go on at once when it opens.
func (w *waker) isControlled(namespace string) bool {
	ns := w.snapshot.Namespaces[namespace]
	return ns != nil && ns.Enabled && (ns.Controls.Any() || !ns.ControlsSeen.IsZero())
}

// follow marks a Kustomization, and all that it waits for.
func (w *waker) follow(marked map[*graph.Kustomization]bool, k *graph.Kustomization) {
	if marked[k] {
		return
	}
	marked[k] = true
	awaited := slices.Clone(k.Dependencies)
	if w.ManageKustomizations {
		awaited = append(awaited, k.Owner)
		for _, n := range k.Checked {
			if child := w.graph.KustomizationAt(n); child != nil {
				awaited = append(awaited, child)
			}
		}
	}
	for _, next := range awaited {
		if next != nil && w.mayWake(k, next) {
			w.follow(marked, next)
		}
	}
}

// mayWake reports whether one Kustomization may have another woken. Any author can name any in `dependsOn`.
func (w *waker) mayWake(k, other *graph.Kustomization) bool {
	return !w.NoCrossNamespaceRefs || k.Namespace == other.Namespace || k.Group == other.Group
}

func (w *waker) mayAsk(k *graph.Kustomization) bool {
	return !k.Suspended && !k.Deleting && !k.OptedOut && !k.RequestInManifest
}

func (w *waker) writes() (writes []*planned) {
	for _, k := range w.graph.Kustomizations {
		if w.followed[k] || w.needed[k] {
			writes = append(writes, w.wake(k))
		}
	}
	return slices.Concat(writes, w.doubts, w.resumePrunes())
}

// wake doesn't ask one that is applying or in a health check: with CancelHealthCheckOnNewRevision, a request
// would cancel the check. Only a check of an outdated build, which a held release waits for, is worth that,
// and one that would pass: see [pass.hurryChecks].
func (w *waker) wake(k *graph.Kustomization) *planned {
	d, t := w.deliverers.Kustomization(k), kustomizationTarget(k.Kustomization)
	switch {
	case !w.mayAsk(k):
		return nil
	case d.Outdated != nil && w.mayRefreshSource(k, d.Outdated):
		return w.refreshOutdated(d.Outdated)
	case k.Stage == model.StageWaiting:
		return w.wakeBehindDependencies(k)
	case k.Stage == model.StageApplying, k.Stage == model.StageChecking && !w.needed[k]:
		return nil
	case !d.InputsChangedAt.IsZero() && d.State == delivery.Pending:
		t.Pending = t.Pending && k.Stage != model.StageChecking || k.IsAskedInCheck()
		return w.askWithBackoff(d.InputsChangedAt, model.RetriggerFor, t)
	case k.IsLeftBehind(k.Artifact):
		return w.wakeLeftBehind(k)
	case !w.ManageKustomizations:
		return nil
	case k.SourceHasArrived(k.Artifact):
		// Mostly kustomize-controller sees the source arrive, and is given a moment to show it.
		return w.askOnce(k.Artifact.Revised.Add(model.HeadStart), t)
	case k.NeverRetry, d.NotReady == nil, d.Via != nil:
		return nil
	case d.NotReady.Reason == model.ReasonKustomizationFailed && k.Stage == model.StageFailed:
		if at := w.upstreams[k].deliveredAt; at.After(k.Began.Add(-model.HeadStart)) {
			return w.askOnce(at, t)
		}
	case d.NotReady.Reason == model.ReasonKustomizationUnhealthy && !k.PruneFailed:
		// A hold can outlast the check's timeout, and all that depends on it would wait for its interval.
		if at, pass := w.checksPassSince(k); pass && at.After(k.Ended.Add(-model.HealthPoll)) {
			return w.askOnce(at, t)
		}
	}
	return nil
}

// mayRefreshSource is false, under --no-cross-namespace-refs, for another namespace's.
func (w *waker) mayRefreshSource(k *graph.Kustomization, source *model.Source) bool {
	return !source.Passive && !source.Failed && (!w.NoCrossNamespaceRefs || source.Namespace == k.Namespace)
}

// wakeLeftBehind asks one that has yet to begin a new revision, once kustomize-controller is at rest. That
// queues none of a source's Kustomizations while some form a cycle, nor once the cycle is mended.
func (w *waker) wakeLeftBehind(k *graph.Kustomization) *planned {
	ask := w.askOnce(k.Artifact.Revised, kustomizationTarget(k.Kustomization))
	if ask != nil {
		ask.due = w.deliverers.QueuedSince(k).Add(model.MinBackoff)
	}
	return ask
}

// wakeBehindDependencies asks once kustomize-controller's own test would pass. Two
// passes at their intervals can meet too, and that is left to Flux's poll.
func (w *waker) wakeBehindDependencies(k *graph.Kustomization) *planned {
	if k.OtherKinds || !w.graph.DependenciesPass(k) {
		return nil
	}
	news, passedAt := model.Latest(w.upstreams[k].newsAt, w.deliverers.Kustomization(k).InputsChangedAt), time.Time{}
	for entry, dep := range k.Dependencies {
		passedAt = model.Latest(passedAt, dep.Seen)
		if k.DependsOn[entry].ReadyExpr != "" && w.deliverers.Kustomization(k).State != delivery.Done {
			news = model.Latest(news, w.snapshot.ReadyExprs[model.Entry{Kustomization: k.Key, Index: entry}].Since)
		}
	}
	end := news.Add(model.RetriggerFor)
	if w.reached(end) {
		return nil
	}
	passedAt = model.Earliest(model.Latest(passedAt, news), w.now)
	ask := w.askWithBackoff(passedAt, end.Sub(passedAt), kustomizationTarget(k.Kustomization))
	if ask != nil && k.Asked.Before(passedAt) {
		ask.ClearAt = model.Latest(passedAt, k.Seen)
	}
	return ask
}

// checksPassSince reports whether every release and Kustomization that a health check covers is Ready.
func (w *waker) checksPassSince(k *graph.Kustomization) (since time.Time, pass bool) {
	for _, n := range k.Checked {
		if r := w.graph.ReleaseAt(n); r != nil {
			since, pass = model.Latest(since, r.ReadyAt.Add(model.TimestampUnit)), r.Phase == model.PhaseReady
		} else {
			child := w.graph.KustomizationAt(n)
			since, pass = model.Latest(since, child.ChangedAt), w.deliverers.Kustomization(child).NotReady == nil
		}
		if !pass {
			break
		}
	}
	return since, pass
}

// isExpected reports whether a Kustomization is about to apply. One that lacks only
// a change of its inputs otherwise waits for its interval, which is nobody's rollout.
func (w *waker) isExpected(k *graph.Kustomization) bool {
	d := w.deliverers.Kustomization(k)
	switch wait := d.Wait; {
	case d.State != delivery.Pending:
		return false
	case wait.Reason == model.ReasonInputsChanged:
		return w.followed[k] && w.mayAsk(k) && !w.reached(wait.Until)
	case d.Outdated != nil:
		return d.Outdated.Passive || w.followed[k] && w.mayAsk(k)
	default:
		return true
	}
}

// mayRecover reports whether a Kustomization that has failed is yet to be asked again.
func (w *waker) mayRecover(k *graph.Kustomization) bool {
	if !w.followed[k] || !w.mayAsk(k) || k.NeverRetry {
		return false
	}
	return w.wake(k) != nil || k.Stage == model.StageFailed && w.upstreams[k].underWay
}
