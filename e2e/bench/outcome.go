package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/discovery"

	"github.com/fluxwave/fluxwave/e2e/plane"
)

// outcome is what one rollout cost.
type outcome struct {
	// took runs from the first apply or commit to Helm's last record.
	took                          time.Duration
	outOfOrder, actions, requests int
	// writes are fluxwave's own, Events included.
	writes int
}

func (o outcome) String() string {
	return fmt.Sprintf("%.1f s, %d out of order, %d actions, %d requests, %d writes of ours", o.took.Seconds(), o.outOfOrder, o.actions, o.requests, o.writes)
}

// judge reads the time, the order and the actions from Helm's records.
func (s *site) judge(ctx context.Context, start time.Time, revision int) (o outcome, err error) {
	spans := map[*release]plane.Span{}
	for _, r := range s.releases() {
		if spans[r], err = s.records.Await(ctx, s.key(r).String(), revision); err != nil {
			return o, err
		}
		o.took = max(o.took, spans[r].Deployed.Seen.Sub(start))
		if slices.ContainsFunc(r.after, func(dep *release) bool { return spans[r].Begun.Sequence < spans[dep].Deployed.Sequence }) {
			o.outOfOrder++
		}
		begun := map[int]bool{}
		for _, record := range s.records.Of(s.key(r).String()) {
			if record.Begins() && record.Seen.After(start) {
				begun[record.Revision] = true
			}
		}
		o.actions += len(begun)
	}
	return o, nil
}

// countRequests returns how many requests the API server has answered, for anyone.
func countRequests(ctx context.Context, p *plane.Plane) (int, error) {
	families, err := apiServerMetrics(ctx, p)
	return int(total(families["apiserver_request_total"])), err
}

func apiServerMetrics(ctx context.Context, p *plane.Plane) (map[string]*dto.MetricFamily, error) {
	client, err := discovery.NewDiscoveryClientForConfig(p.Config)
	if err != nil {
		return nil, err
	}
	body, err := client.RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(bytes.NewReader(body))
}

// total sums a counter over its labels.
func total(counter *dto.MetricFamily) (sum float64) {
	for _, series := range counter.GetMetric() {
		sum += series.GetCounter().GetValue()
	}
	return sum
}

// countWrites returns how many writes fluxwave has sent since a time.
func countWrites(p *plane.Plane, since time.Time) (int, error) {
	requests, err := p.Requests()
	return len(slices.DeleteFunc(requests, func(r plane.Request) bool {
		return r.At.Before(since) || slices.Contains([]string{"get", "list", "watch"}, r.Verb)
	})), err
}

// histogram scrapes one of a process's histograms, summed over its labels.
func histogram(ctx context.Context, process *plane.Process, name string) (h buckets, err error) {
	families, err := process.Metrics(ctx)
	if err != nil {
		return h, err
	}
	h.atMost = map[float64]uint64{}
	for _, series := range families[name].GetMetric() {
		h.add(series.GetHistogram())
	}
	return h, nil
}

type buckets struct {
	count  uint64
	sum    float64
	atMost map[float64]uint64
}

func (h *buckets) add(series *dto.Histogram) {
	h.count, h.sum = h.count+series.GetSampleCount(), h.sum+series.GetSampleSum()
	for _, bucket := range series.GetBucket() {
		h.atMost[bucket.GetUpperBound()] += bucket.GetCumulativeCount()
	}
}

// since describes the samples that came after an earlier scrape.
func (h *buckets) since(earlier buckets, bound time.Duration) string {
	count := float64(h.count - earlier.count)
	within := float64(h.atMost[bound.Seconds()] - earlier.atMost[bound.Seconds()])
	return fmt.Sprintf("mean %.1f ms, and %.1f%% of %.0f within %s", (h.sum-earlier.sum)/count*1000, 100*within/count, count, bound)
}
