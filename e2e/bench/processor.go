package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/fluxwave/fluxwave/e2e/plane"
)

// processorTime is what the processes have used, by their own counters. etcd's is left out.
type processorTime struct {
	apiServer, source, kustomize, helm, fluxwave time.Duration
}

func readProcessorTime(ctx context.Context, p *plane.Plane) (used processorTime, err error) {
	seconds := func(families map[string]*dto.MetricFamily, failure error) time.Duration {
		err = errors.Join(err, failure)
		return time.Duration(total(families["process_cpu_seconds_total"]) * float64(time.Second))
	}
	used = processorTime{
		apiServer: seconds(apiServerMetrics(ctx, p)), source: seconds(p.SourceController.Metrics(ctx)),
		kustomize: seconds(p.KustomizeController.Metrics(ctx)), helm: seconds(p.HelmController.Metrics(ctx)),
	}
	if p.Watcher != nil {
		used.fluxwave = seconds(p.Webhook.Metrics(ctx)) + seconds(p.Watcher.Metrics(ctx))
	}
	return used, err
}

func (t processorTime) since(before processorTime) processorTime {
	return processorTime{t.apiServer - before.apiServer, t.source - before.source, t.kustomize - before.kustomize, t.helm - before.helm, t.fluxwave - before.fluxwave}
}

func (t processorTime) sum() time.Duration {
	return t.apiServer + t.source + t.kustomize + t.helm + t.fluxwave
}

func (t processorTime) String() string {
	return fmt.Sprintf("%.1f (%.1f + %.1f + %.1f + %.1f + %.1f)", t.sum().Seconds(),
		t.apiServer.Seconds(), t.source.Seconds(), t.kustomize.Seconds(), t.helm.Seconds(), t.fluxwave.Seconds())
}
