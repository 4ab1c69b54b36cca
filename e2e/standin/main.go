// Standin takes the place of Flux's helm-controller where that can't be had.
// It does real Helm actions, and keeps the habits that make ordering hard: it
// polls its dependencies, leaves Ready stale, and has few workers. The scenario
// TestConformance passes against both programs.
//
// It follows helm-controller 1.6, and for `spec.chart.kind` the API types of 1.7.
// It records no Events, ignores driftDetection, healthCheckExprs, waitStrategy
// and test filters, always applies on the server, and doesn't post-render hooks.
package main

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const fieldManager = "helm-controller"

type options struct {
	metricsAddr, healthAddr string
	poll                    time.Duration
	workers                 int
	externalArtifacts       bool
	shard                   labels.Selector
}

func main() {
	var opts options
	flag.StringVar(&opts.metricsAddr, "metrics-addr", "127.0.0.1:8080", "where to serve /metrics")
	flag.StringVar(&opts.healthAddr, "health-addr", "127.0.0.1:9440", "where to serve /readyz")
	flag.DurationVar(&opts.poll, "requeue-dependency", 30*time.Second, "how often to poll a dependency or source that isn't ready")
	flag.IntVar(&opts.workers, "concurrent", 4, "how many releases to reconcile at once")
	flag.Func("watch-label-selector", "which releases to reconcile", func(selector string) (err error) {
		opts.shard, err = labels.Parse(selector)
		return err
	})
	flag.Func("feature-gates", "only ExternalArtifact=true is known", func(gates string) error {
		opts.externalArtifacts = true
		if slices.ContainsFunc(strings.Split(gates, ","), func(gate string) bool { return gate != "ExternalArtifact=true" }) {
			return fmt.Errorf("the stand-in knows only ExternalArtifact=true; set HELM_CONTROLLER to use %s", gates)
		}
		return nil
	})
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil)))
	if err := run(opts); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(opts options) error {
	ctx := ctrl.SetupSignalHandler()
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	config.QPS = -1
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, helmv2.AddToScheme, sourcev1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return err
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:                 scheme,
		Metrics:                metricsserver.Options{BindAddress: opts.metricsAddr},
		HealthProbeBindAddress: opts.healthAddr,
		Cache:                  cache.Options{ByObject: map[client.Object]cache.ByObject{&helmv2.HelmRelease{}: {Label: opts.shard}}},
		Client:                 client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.ConfigMap{}, &corev1.Secret{}}}},
	})
	if err != nil {
		return err
	}
	local, err := newCluster(config)
	if err != nil {
		return err
	}
	r := &reconciler{options: opts, client: client.WithFieldOwner(manager.GetClient(), fieldManager), live: manager.GetAPIReader(), local: local}
	if err := r.watch(ctx, manager); err != nil {
		return err
	}
	if err := manager.AddReadyzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	return manager.Start(ctx)
}
