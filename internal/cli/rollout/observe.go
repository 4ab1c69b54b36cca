package rollout

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/dynamic"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/fluxwave/fluxwave/internal/cluster"
	"github.com/fluxwave/fluxwave/internal/flux"
	"github.com/fluxwave/fluxwave/internal/order"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

const (
	// tick is the longest time between two views, and minGap the shortest.
	tick   = 200 * time.Millisecond
	minGap = 10 * time.Millisecond
	// cacheTimeout bounds the first reading of a cluster that has answered.
	cacheTimeout = time.Minute
)

// Options says whose view it is.
type Options struct {
	// Namespace is read alone if the user may not read all. If it is empty, that is an error.
	Namespace string
	// ParseArgs reads the watcher's options from its container's arguments.
	ParseArgs func(args []string) (order.Options, error)
	// Inspect, if set, picks the releases that are looked into: their values, and
	// their workloads though no held release waits for them.
	Inspect *Scope
}

// Observer follows a cluster.
type Observer struct {
	Options
	// Config is the user's, with no client-side rate limit, and the clients are made from it.
	Config   *rest.Config
	Metadata metadata.Interface
	Dynamic  dynamic.Interface

	events      typedcorev1.EventsGetter
	access      access
	watcher     watcher
	refusals    refusals
	valuesCheck valuesCheck
	cache       *cluster.Cache
	inspector   *cluster.Inspector
	changed     chan struct{}
	// life is the context of the watches, which outlast any one call.
	life context.Context
}

// Open reads the cluster, and keeps watching it until the context ends.
func Open(ctx context.Context, config *rest.Config, opts Options) (*Observer, error) {
	o := &Observer{Config: rest.CopyConfig(config), Options: opts, changed: make(chan struct{}, 1), life: ctx}
	o.Config.QPS = -1
	var err error
	if o.Metadata, err = metadata.NewForConfig(o.Config); err != nil {
		return nil, err
	}
	// Other clients can fail only where that one does.
	o.events, o.refusals.ofHold = typedcorev1.NewForConfigOrDie(o.Config), map[string]string{}
	if err := o.checkAccess(ctx); err != nil {
		return nil, err
	}

	watching := rest.CopyConfig(o.Config)
	watching.Timeout = 0 // --request-timeout would cut every watch short.
	o.Dynamic = dynamic.NewForConfigOrDie(watching)
	o.valuesCheck.client = o.Dynamic
	o.inspector = cluster.NewInspector(o.Dynamic, o.wake)
	o.cache, err = cluster.New(watching, cluster.Options{Kinds: cluster.AllKinds(), Namespace: o.access.only, Observer: true, OnChange: o.wake})
	if err != nil {
		return nil, err
	}
	go func() { _ = o.cache.Start(ctx) }() // An observer's failures come through Unseen.
	return o, o.waitForCache(ctx)
}

func (o *Observer) wake() {
	select {
	case o.changed <- struct{}{}:
	default:
	}
}

// waitForCache waits until every kind is either listed or refused.
func (o *Observer) waitForCache(ctx context.Context) error {
	deadline := time.After(cacheTimeout)
	for {
		var missing model.Kind
		failures, listed := o.cache.Unseen(), o.cache.Snapshot().Watched
		for _, kind := range cluster.AllKinds() {
			switch err := failures[kind]; {
			case listed[kind], kind != model.KindHelmRelease && cluster.IsDenied(err):
			case err != nil:
				return fmt.Errorf("reading %s from %s: %w", flux.Resources[kind].Resource, o.Config.Host, err)
			default:
				missing = kind
			}
		}
		if missing == "" {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-deadline:
			return fmt.Errorf("the cluster at %s did not list its %s within %s", o.Config.Host, flux.Resources[missing].Resource, cacheTimeout)
		case <-o.changed:
			time.Sleep(minGap)
		}
	}
}

// View returns the decision as it stands. If the options name releases to inspect, and the
// watcher has one to let go, it takes a moment to see whether it does, or why it can't.
func (o *Observer) View(ctx context.Context) (*View, error) {
	var first, view *View
	err := o.Follow(ctx, func(v *View) (bool, error) {
		first, view = cmp.Or(first, v), v
		return o.Inspect == nil || len(o.watcher.due) == 0 || v.WatcherDown || v.At.Sub(first.At) >= overdue, nil
	})
	return view, err
}

// Current returns the view as it stands, with no wait for the watcher.
func (o *Observer) Current(ctx context.Context) (view *View, err error) {
	err = o.Follow(ctx, func(v *View) (bool, error) {
		view = v
		return true, nil
	})
	return view, err
}

// Follow calls see at once, after every change, and several times a second,
// until it is done or fails or the context ends. Calls must not overlap.
func (o *Observer) Follow(ctx context.Context, see func(*View) (done bool, err error)) error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for ctx.Err() == nil {
		began := time.Now()
		view, complete := o.decide()
		// A busy cluster never stops changing, and would keep a core deciding.
		rest := min(max(4*time.Since(began), minGap), tick)
		if complete {
			if done, err := see(view); done || err != nil {
				return err
			}
		}
		time.Sleep(rest)
		select {
		case <-ctx.Done():
		case <-ticker.C:
		case <-o.changed:
		}
	}
	return ctx.Err()
}

// decide makes one view. The view isn't complete while a workload has yet to be read,
// nor if it lacks a refusal that has just been read.
func (o *Observer) decide() (view *View, complete bool) {
	failures := o.cache.Unseen()
	snapshot := o.cache.Snapshot()
	snapshot.Health, snapshot.Refusals = o.inspector.Verdicts(), o.refusals.in(snapshot)
	view = o.access.view(snapshot, failures, time.Now(), o.watcher.options)

	inspect, in := view.Decision.Inspect, Scope{members: map[model.Key]bool{}}
	if o.Inspect != nil {
		in = o.Inspect.in(view)
	}
	for _, r := range view.Decision.Results {
		if len(r.Workloads) > 0 && !r.IgnoreHealth && !r.Suspended && r.Hold == nil && r.Phase == model.PhaseReady && in.Has(r) {
			inspect = append(inspect, r.Release)
		}
	}
	o.inspector.Follow(o.life, inspect)
	for _, r := range inspect {
		if verdict, known := snapshot.Health[r.Key]; !known || verdict.Revision != r.Revision {
			return nil, false
		}
	}
	o.valuesCheck.apply(o.life, view, in)
	o.watcher.noteIfDown(view)
	return view, !view.WatcherDown || !o.readRefusals(o.life, view)
}
