package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/e2e/upstream"
	"github.com/fluxwave/fluxwave/internal/hold"
)

const (
	waitingReleases = 100
	// sampledFor is a whole number of Flux's polls. The wait looks the same from then on.
	sampledFor = 2 * time.Minute
	// comesToRest is for the holds to be made, and their Events.
	comesToRest = 40 * time.Second
)

// measureWaiting holds a change to many releases until a window opens, and prints what the wait costs.
func measureWaiting(ctx context.Context, p *plane.Plane) error {
	if !plane.RealHelmController() {
		return errors.New("set HELM_CONTROLLER to Flux's own binary")
	}
	charts := upstream.NewChartRepository()
	defer charts.Close()
	probe, err := upstream.Package(plane.Root()+"/e2e/testdata/probe", "probe", "1.0.0")
	if err := errors.Join(err, charts.Push(probe), p.StartFlux(ctx), p.StartFluxwave(ctx)); err != nil {
		return err
	}
	records, err := p.WatchRecords(ctx)
	if err != nil {
		return err
	}
	ns := namespace("waiting", true)
	apply := func(value string, objects ...client.Object) error {
		for i := range waitingReleases {
			objects = append(objects, probeRelease(client.ObjectKey{Namespace: ns.Name, Name: fmt.Sprint("r", i)}, "", value))
		}
		for _, obj := range objects {
			if _, err := p.Apply(ctx, obj); err != nil {
				return err
			}
		}
		return nil
	}
	await := func(revision int) (err error) {
		for i := 0; i < waitingReleases && err == nil; i++ {
			_, err = records.Await(ctx, fmt.Sprint(ns.Name, "/r", i), revision)
		}
		return err
	}
	repository := &sourcev1.HelmRepository{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "charts"}, Spec: sourcev1.HelmRepositorySpec{URL: charts.URL, Interval: hour},
	}
	if err := errors.Join(apply("old", ns, repository), await(1)); err != nil {
		return err
	}

	opening := time.Now().UTC().Add(comesToRest + sampledFor).Truncate(time.Minute).Add(time.Minute)
	ns.Annotations = map[string]string{hold.KeyWindow: fmt.Sprintf("%d %d * * * 1h", opening.Minute(), opening.Hour())}
	if err := apply("new", ns); err != nil {
		return err
	}
	time.Sleep(time.Until(opening.Add(-sampledFor - time.Second)))
	from := time.Now()
	before, beforeErr := readEffort(ctx, p.HelmController)
	time.Sleep(sampledFor)
	after, afterErr := readEffort(ctx, p.HelmController)
	if err := errors.Join(beforeErr, afterErr, await(2)); err != nil {
		return err
	}
	fmt.Printf("helm-controller, in %s with %d releases held: %.0f passes, %.1f s of processor time, and requests: %s\n",
		sampledFor, waitingReleases, after["passes"]-before["passes"], after["seconds"]-before["seconds"], after.requestsSince(before))
	return printLifts(p, from, opening)
}

// effort is a controller's counters: its passes, its processor time, and its requests by method.
type effort map[string]float64

var methods = []string{"GET", "PATCH", "POST", "PUT"}

func readEffort(ctx context.Context, controller *plane.Process) (effort, error) {
	families, err := controller.Metrics(ctx)
	w := effort{"passes": total(families["controller_runtime_reconcile_total"]), "seconds": total(families["process_cpu_seconds_total"])}
	for _, m := range families["rest_client_requests_total"].GetMetric() {
		for _, label := range m.GetLabel() {
			if label.GetName() == "method" {
				w[label.GetValue()] += m.GetCounter().GetValue()
			}
		}
	}
	return w, err
}

func (w effort) requestsSince(before effort) string {
	var counts []string
	for _, method := range methods {
		counts = append(counts, fmt.Sprintf("%.0f %s", w[method]-before[method], method))
	}
	return strings.Join(counts, ", ")
}

func printLifts(p *plane.Plane, from, opening time.Time) error {
	requests, err := p.Requests()
	if err != nil {
		return err
	}
	waiting := count(requests, func(r plane.Request) bool { return r.Verb != "watch" && r.At.After(from) && r.At.Before(opening) })
	lifts := slices.DeleteFunc(requests, func(r plane.Request) bool {
		return r.Verb != "patch" || r.Object.Resource != "helmreleases" || r.At.Before(opening)
	})
	slices.SortFunc(lifts, func(a, b plane.Request) int { return a.At.Compare(b.At) })
	fmt.Printf("fluxwave made %d requests meanwhile. Its first lift was sent %s after the window opened, and its last after %s.\n\n",
		waiting, lifts[0].At.Sub(opening).Round(time.Millisecond), lifts[waitingReleases-1].At.Sub(opening).Round(time.Millisecond))
	return nil
}
