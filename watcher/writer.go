package watcher

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/fluxwave/fluxwave/internal/flux"
	"github.com/fluxwave/fluxwave/internal/hold"
	"github.com/fluxwave/fluxwave/internal/order"
	"github.com/fluxwave/fluxwave/internal/order/model"
	"github.com/fluxwave/fluxwave/metrics"
)

const (
	workers      = 8
	writeTimeout = 30 * time.Second
	// A failed write is tried again soon: a webhook that is back shouldn't be waited for long.
	minRetry, maxRetry = 50 * time.Millisecond, 5 * time.Second
	// refreshBurst is how often a source may be refreshed in a row, however many releases change.
	refreshBurst = 5
)

// writer makes the writes of the latest decision. The queue holds only the
// objects, so a write that waits its turn is dropped if a later decision no longer wants it.
type writer struct {
	patch   patchFunc
	events  recorder
	metrics *metrics.Watcher
	// onChange is called when a lift is newly refused or no longer, or leaves its slot unused.
	onChange func()
	lifts    lifts
	queue    workqueue.TypedRateLimitingInterface[model.Ref]

	mu     sync.Mutex
	wanted map[model.Ref]order.Write
	// written holds the resourceVersion that our last write made, until the cache has caught up with it.
	written  map[model.Ref]string
	limiters map[model.Ref]*rate.Limiter
	// refusals holds the answer to each wanted lift that was last refused.
	refusals map[model.Key]string
	// notIdle holds the ID of each hold that the webhook has found to have a change to deploy.
	notIdle map[model.Ref]string
	// behind holds the releases that waited for a predecessor in the last
	// decision, and handoffs those whose lift follows directly on that, and the
	// Kustomizations that are asked because their dependencies have just passed.
	behind, handoffs map[model.Ref]bool
}

func newWriter(patch patchFunc, events recorder, m *metrics.Watcher, onChange func()) *writer {
	return &writer{
		patch: patch, events: events, metrics: m, onChange: onChange,
		queue:   workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[model.Ref](minRetry, maxRetry)),
		written: map[model.Ref]string{}, limiters: map[model.Ref]*rate.Limiter{}, refusals: map[model.Key]string{}, notIdle: map[model.Ref]string{},
	}
}

// start runs the workers. The function that it returns waits for them to end.
func (w *writer) start(ctx context.Context) (stop func()) {
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for {
				object, shutDown := w.queue.Get()
				if shutDown {
					return
				}
				w.process(ctx, object)
				w.queue.Done(object)
			}
		})
	}
	return func() {
		w.queue.ShutDown()
		running.Wait()
	}
}

// pause drops the writes that wait their turn.
func (w *writer) pause() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wanted = nil
}

func (w *writer) want(d *order.Decision) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lifts.follow(d) {
		w.onChange()
	}
	w.wanted = make(map[model.Ref]order.Write, len(d.Writes))
	handoffs := map[model.Ref]bool{}
	for _, write := range d.Writes {
		w.wanted[write.Object] = write
		handoffs[write.Object] = write.Action == order.ActionLift && (w.behind[write.Object] || w.handoffs[write.Object]) ||
			write.Object.Kind == model.KindKustomization && !write.ClearAt.IsZero()
		if !w.done(write) && w.queue.NumRequeues(write.Object) == 0 {
			w.queue.Add(write.Object)
		}
	}
	w.handoffs, w.behind = handoffs, map[model.Ref]bool{}
	for i := range d.Results {
		if r := &d.Results[i]; r.State == order.StateHeld && (r.Via != nil || r.Cause.After != model.Key{}) {
			w.behind[r.Ref()] = true
		}
	}
	maps.DeleteFunc(w.written, func(object model.Ref, _ string) bool { _, wanted := w.wanted[object]; return !wanted })
	maps.DeleteFunc(w.refusals, func(release model.Key, _ string) bool {
		return w.wanted[model.Ref{Kind: model.KindHelmRelease, Key: release}].Action != order.ActionLift
	})
	held := map[model.Ref]bool{}
	for i := range d.Results {
		if r := &d.Results[i]; r.Hold != nil && w.notIdle[r.Ref()] == r.Hold.ID {
			held[r.Ref()] = true
		}
	}
	maps.DeleteFunc(w.notIdle, func(release model.Ref, _ string) bool { return !held[release] })
	maps.DeleteFunc(w.limiters, func(_ model.Ref, l *rate.Limiter) bool { return l.Tokens() >= refreshBurst })
}

func (w *writer) refused() map[model.Key]string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.refusals)
}

// noteAnswer keeps a refusal of a lift.
func (w *writer) noteAnswer(release model.Key, err error) {
	refused := flux.IsRefusal(err)
	w.mu.Lock()
	_, was := w.refusals[release]
	if delete(w.refusals, release); refused {
		w.refusals[release] = err.Error()
	}
	w.mu.Unlock()
	if refused != was {
		w.onChange()
	}
}

// done reports whether a write was decided on a copy older than our own last write, or has had its one try.
func (w *writer) done(write order.Write) bool {
	if write.Action == order.ActionLiftIfIdle && w.notIdle[write.Object] == write.ID {
		return true
	}
	written, ok := w.written[write.Object]
	if !ok {
		return false
	}
	comparison, err := resourceversion.CompareResourceVersion(write.Version, written)
	return err == nil && comparison < 0
}

// take returns the write to make now, if there is one.
func (w *writer) take(object model.Ref) (write order.Write, handoff, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if write, ok = w.wanted[object]; !ok || w.done(write) {
		w.queue.Forget(object)
		return write, false, false
	}
	if write.Action == order.ActionRefresh {
		if w.limiters[object] == nil {
			w.limiters[object] = rate.NewLimiter(rate.Every(model.RefreshEvery), refreshBurst)
		}
		if limiter := w.limiters[object]; !limiter.Allow() {
			w.queue.AddAfter(object, time.Duration((1-limiter.Tokens())*float64(model.RefreshEvery)))
			return write, false, false
		}
	}
	if write.Action == order.ActionLift {
		w.lifts.begin(write)
	}
	return write, w.handoffs[object], true
}

func (w *writer) process(ctx context.Context, object model.Ref) {
	write, handoff, ok := w.take(object)
	if !ok || ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	logger := log.FromContext(ctx).WithValues("action", write.Action, "kind", object.Kind, "object", object.Key.String())
	stored, err := w.patch(ctx, write)
	if write.Action == order.ActionLift {
		if w.noteAnswer(object.Key, err); err != nil && w.lifts.fail(write) {
			w.onChange()
		}
	}
	notIdle := write.Action == order.ActionLiftIfIdle && (hold.IsKeptBack(err) || flux.IsRefusal(err))
	if notIdle {
		w.mu.Lock()
		w.notIdle[object] = write.ID
		w.mu.Unlock()
	}
	if notIdle || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// Unless that was its one try, the object has moved on, and its watch will bring a new decision.
		w.queue.Forget(object)
		return
	}
	w.metrics.Sent(string(object.Kind), string(write.Action), err)
	if err != nil {
		logger.Info("A write failed, and will be tried again", "error", err.Error())
		w.queue.AddRateLimited(object)
		return
	}

	logger.Info("Wrote")
	w.mu.Lock()
	w.written[object] = stored.ResourceVersion
	w.mu.Unlock()
	if w.queue.NumRequeues(object) > 0 {
		// A decision made during the retry didn't queue its write.
		w.queue.Forget(object)
		w.queue.Add(object)
	}
	if handoff {
		w.metrics.HandedOff(time.Since(write.ClearAt))
	}
	if write.OrderWarning != nil {
		w.metrics.NotGuaranteed(object.Namespace, write.OrderWarning.Cause.Reason)
		w.events.Warning(object, string(write.OrderWarning.Topic), write.OrderWarning.Sentence())
	}
	if write.Action == order.ActionRetry {
		w.events.Normal(object, "Retried", object.Key.String()+" gets one fresh attempt, since "+string(write.RetryReason))
	}
}
