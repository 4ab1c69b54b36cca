//go:build e2e

// Package e2e tells stories on a real control plane: apply, wait, assert.
//
// The stories share one control plane, each in a namespace of its own. Most run
// beside others. Those that need a process down share an outage, in
// outage_test.go, and only one that can't do so runs alone.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/e2e/upstream"
)

var (
	cluster *plane.Plane
	records *plane.Records
)

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := upstream.CheckHost(); err != nil {
		return err
	}
	if flag.Parse(); flag.Lookup("test.bench").Value.String() == "" {
		if err := plane.ShareCores(); err != nil {
			return err
		}
	}
	start := plane.Start
	if plane.Existing() {
		start = func(dir string) (*plane.Plane, error) { return plane.Attach(ctx, dir) }
	}
	return plane.With(ctx, start, func(ctx context.Context, p *plane.Plane) (err error) {
		if cluster = p; plane.Existing() {
			fmt.Println("attached to", cluster.Config.Host)
		} else if err := startControllers(ctx); err != nil {
			return err
		}
		if records, err = cluster.WatchRecords(ctx); err != nil {
			return err
		}
		if m.Run() != 0 {
			return errors.New("a story failed")
		}
		return nil
	})
}

// spareWorkers keeps the stories that run together from starving each other. A stalled
// download, a Helm action that waits and a health check each keep a worker.
var spareWorkers = plane.FluxFlags{
	Source:    []string{"--concurrent=8"},
	Helm:      []string{"--concurrent=20", plane.LeaveShards},
	Kustomize: []string{"--concurrent=20", plane.LeaveShards},
}

// keepsWorkers is t.Parallel for a story that needs spareWorkers. On a cluster that was attached to, it runs alone.
func keepsWorkers(t *testing.T) {
	if !plane.Existing() {
		t.Parallel()
	}
}

func startControllers(ctx context.Context) error {
	fmt.Println("real helm-controller:", plane.RealHelmController())
	if err := errors.Join(addFutureField(ctx), addChartKind(ctx)); err != nil {
		return err
	}
	if err := cluster.StartFluxWith(ctx, spareWorkers); err != nil {
		return err
	}
	return cluster.StartFluxwave(ctx)
}

// addFutureField gives HelmReleases a field that our copy of Flux's types lacks.
func addFutureField(ctx context.Context) error {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	crd.Name = "helmreleases.helm.toolkit.fluxcd.io"
	return cluster.Client.Patch(ctx, crd, client.RawPatch(types.JSONPatchType, []byte(`[{"op": "add",
		"path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/futureField", "value": {"type": "string"}}]`)))
}

// needsLocalPlane skips a story that stops processes, reads the audit log, or
// plays the kubelet's part.
func needsLocalPlane(t *testing.T) {
	t.Helper()
	if plane.Existing() {
		t.Skip("it needs the local control plane's processes, audit log or lack of a kubelet, and FLUXWAVE_E2E_KUBECONFIG names another cluster")
	}
}
