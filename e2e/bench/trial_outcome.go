package main

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// measure does one work, and judges it by Helm's records. revisions are those that the apps will come to.
func (r *repository) measure(ctx context.Context, w work, records *plane.Records, changed []*app, revisions map[*app]int) (res result, err error) {
	before, err := countRequests(ctx, r.Plane)
	usedBefore, usedErr := readProcessorTime(ctx, r.Plane)
	if err := errors.Join(err, usedErr); err != nil {
		return res, err
	}
	revision, start, err := w.start(ctx, r)
	if err != nil {
		return res, err
	}
	spans := map[*app][]plane.Span{}
	for _, a := range changed {
		for _, name := range a.releaseNames() {
			span, err := records.Await(ctx, a.namespace+"/"+name, revisions[a])
			if err != nil {
				return res, err
			}
			spans[a], res.deployed = append(spans[a], span), max(res.deployed, span.Deployed.Seen.Sub(start))
			for _, pred := range a.predecessors() {
				res.outOfOrder += count(spans[pred], func(theirs plane.Span) bool { return span.Begun.Sequence < theirs.Deployed.Sequence })
			}
		}
	}
	if revision != "" {
		end, err := r.awaitKustomizations(ctx, revision)
		if err != nil {
			return res, err
		}
		res.ready = end.Sub(start)
	}
	begun := map[plane.Record]bool{}
	for _, record := range records.All() {
		if record.Begins() && record.Seen.After(start) {
			begun[plane.Record{Namespace: record.Namespace, Name: record.Name, Revision: record.Revision}] = true
		}
	}
	used, usedErr := readProcessorTime(ctx, r.Plane)
	after, err := countRequests(ctx, r.Plane)
	res.actions, res.requests, res.processor = len(begun), after-before, used.since(usedBefore)
	err = errors.Join(err, usedErr, r.countOurs(ctx, start, &res))
	return res, err
}

// awaitKustomizations returns when the last of them was seen Ready at a revision.
func (r *repository) awaitKustomizations(ctx context.Context, revision string) (end time.Time, err error) {
	for _, a := range r.apps {
		ks, err := r.ready.awaitThat(ctx, client.ObjectKey{Namespace: a.namespace, Name: a.name}, func(ks *model.Kustomization) bool {
			return ks.Stage == model.StageReady && ks.Applied == revision
		})
		if err != nil {
			return end, err
		}
		end = slices.MaxFunc([]time.Time{end, ks.Seen}, time.Time.Compare)
	}
	return end, nil
}

// countOurs adds fluxwave's requests to Kustomizations, and its Warnings on the order.
func (r *repository) countOurs(ctx context.Context, start time.Time, res *result) error {
	requests, err := r.Requests()
	asks := map[string]int{"": 0}
	for _, request := range requests {
		if request.Verb == "patch" && request.Object.Resource == "kustomizations" && request.Response.Code == http.StatusOK && request.At.After(start) {
			asks[request.Object.Name]++
		}
	}
	var events corev1.EventList
	err = errors.Join(err, r.Client.List(ctx, &events, client.MatchingFields{"reason": string(model.TopicOrderNotGuaranteed)}))
	res.asks = slices.Max(slices.Collect(maps.Values(asks)))
	res.warnings = count(events.Items, func(e corev1.Event) bool { return e.LastTimestamp.After(start) })
	return err
}

func count[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}
