//go:build e2e

package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/e2e/upstream"
	"github.com/fluxwave/fluxwave/internal/flux"
	"github.com/fluxwave/fluxwave/internal/order"
)

// change is one step of one input. It took effect some time between from and done.
type change struct {
	release    *release
	input      input
	count      int
	from, done time.Time
	// commit is the revision that has it, if any.
	commit string
}

func (c change) String() string {
	return fmt.Sprintf("%s %d of %s (%s)", c.input, c.count, c.release.name, c.from.Format(clock))
}

// comesBeforeOrWith is the promise: if c is a predecessor's change, other must wait for it.
func (c change) comesBeforeOrWith(other change) bool {
	switch {
	case c.commit != "" && c.commit == other.commit:
		return true
	case c.commit != "" || other.commit != "" || c.input == chart || other.input == chart:
		// No quiet period covers the way from upstream, and one after a commit may be cut.
		return c.done.Before(other.from)
	default:
		// Half the quiet period, since a change is timed from outside.
		return c.done.Sub(other.from) < order.DefaultOptions().QuietPeriod/2
	}
}

// fewestBatches is for a machine so slow that the install outlasts the faults.
const fewestBatches = 3

// choice says whether to change an input.
type choice func(*release, input) bool

// keepChanging installs the graph, and then makes batch after batch of changes.
// It waits for no rollout, so that they overlap.
func (g *graph) keepChanging(ctx context.Context, stop <-chan struct{}) error {
	if err := g.install(ctx); err != nil {
		return err
	}
	for batch := 0; ; batch++ {
		// A Secret that is written by hand keeps its group from settling for over 5 s. With
		// shorter pauses, most changes would share one action at the end of the round.
		var end <-chan struct{}
		if batch >= fewestBatches {
			end = stop
		}
		pauseUntil(ctx, end, g.random, 14*time.Second)
		select {
		case <-end:
			return g.mend(ctx)
		default:
		}
		ways := []func(context.Context, choice) error{g.pushCharts, g.applyChanges, g.commitChanges}
		chosen := 1 + g.random.IntN(1<<len(ways)-1)
		for i, way := range ways {
			if chosen&(1<<i) != 0 {
				if err := way(ctx, func(*release, input) bool { return g.random.IntN(3) == 0 }); err != nil {
					return err
				}
			}
		}
	}
}

func (g *graph) install(ctx context.Context) error {
	all := func(*release, input) bool { return true }
	namespace, err := g.createNamespace(ctx)
	if err != nil {
		return err
	}
	// The Kustomizations exist before the first commit with a release in it, unless
	// they check their releases' health: then they would wait for those until their timeout.
	files, kustomizations := map[string][]byte{namespaceFolder + "/namespace.yaml": namespace}, []client.Object{}
	for _, k := range g.kustomizations() {
		files[k.Name+"/.keep"], kustomizations = []byte{}, append(kustomizations, k)
	}
	if err := g.write(files, variablesFolder, g.variables()); err != nil {
		return err
	}
	_, err = g.git.Commit(files)
	err = errors.Join(err, g.push(&release{name: umbrella}), g.apply(ctx, g.helmRepository(), g.gitRepository()))
	err = errors.Join(err, g.applyAndAwait(ctx, namespaceFolder), g.applyAndAwait(ctx, variablesFolder))
	err = errors.Join(err, g.apply(ctx, g.kustomization(valuesFolder), g.kustomization(sourcesFolder)))
	if !g.byKustomization {
		err = errors.Join(err, g.apply(ctx, kustomizations...))
	}
	err = errors.Join(err, g.pushCharts(ctx, all), g.applyChanges(ctx, all), g.commitChanges(ctx, all), g.apply(ctx, kustomizations...))

	// A release is nobody's predecessor until it exists, whenever its chart and values
	// came. And nothing tells an umbrella from any other release until it has children.
	g.changes = slices.DeleteFunc(g.changes, func(c change) bool { return c.input != spec || c.release.folder == umbrella })
	var kubelet errgroup.Group
	for _, r := range g.releases {
		if r.check == namesDeployment {
			kubelet.Go(func() error { return g.reportAvailable(ctx, r) })
		}
	}
	for _, r := range g.releases {
		hr := g.helmRelease(r)
		err = errors.Join(err, insist(ctx, func() error { return g.Client.Get(ctx, client.ObjectKeyFromObject(hr), hr) }))
	}
	return errors.Join(err, kubelet.Wait())
}

// countUp changes an input. Where there are slots, a new spec now and then makes Helm fail, and the next mends that.
// A release whose health is checked stays whole, or its fix would wait for the check's timeout.
func (g *graph) countUp(r *release, in input) {
	if r.inputs[in]++; in == spec && g.controlled && !g.byKustomization && !r.substituted && r.inputs[spec] > 1 {
		r.broken = !r.broken && g.random.IntN(4) == 0
	}
}

// mend gives each broken release its fix.
func (g *graph) mend(ctx context.Context) error {
	broken := func(r *release, in input) bool { return r.broken && in == spec }
	return errors.Join(ctx.Err(), g.applyChanges(ctx, broken), g.commitChanges(ctx, broken))
}

// step counts up an input, and notes the change once write has made it.
func (g *graph) step(r *release, in input, write func() error) error {
	g.countUp(r, in)
	from := time.Now()
	err := write()
	g.changes = append(g.changes, change{release: r, input: in, count: r.inputs[in], from: from, done: time.Now()})
	return err
}

func (g *graph) push(r *release) error {
	packed, err := upstream.Package(plane.Root()+"/e2e/testdata/probe", r.name, r.version())
	if err != nil {
		return err
	}
	return g.charts.Push(packed)
}

func (g *graph) pushCharts(ctx context.Context, chosen choice) error {
	for _, r := range g.releases {
		if r.apart || !chosen(r, chart) {
			continue
		}
		if err := g.step(r, chart, func() error { return g.push(r) }); err != nil {
			return err
		}
	}
	return g.request(ctx, g.helmRepository())
}

func (g *graph) applyChanges(ctx context.Context, chosen choice) error {
	for _, i := range g.random.Perm(2 * len(g.releases)) {
		var err error
		switch r, in := g.releases[i/2], []input{values, spec}[i%2]; {
		case r.apart, !chosen(r, in):
		case in == values:
			err = g.step(r, values, func() error {
				g.webhookUp.RLock()
				defer g.webhookUp.RUnlock()
				return g.apply(ctx, g.valuesObject(r))
			})
		case r.folder == "":
			err = g.step(r, spec, func() error { return g.apply(ctx, g.helmRelease(r)) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// commitChanges counts a commit as made once the GitRepository has it.
func (g *graph) commitChanges(ctx context.Context, chosen choice) error {
	files := map[string][]byte{}
	var changes []change
	for _, r := range g.releases {
		for _, in := range []input{spec, values, chart} {
			if r.folder == "" || in != spec && !r.apart || !chosen(r, in) {
				continue
			}
			g.countUp(r, in)
			if err := g.edit(ctx, files, r, in); err != nil {
				return err
			}
			changes = append(changes, change{release: r, input: in, count: r.inputs[in]})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	hasValues := slices.ContainsFunc(changes, func(c change) bool { return c.input == values })
	if hasValues {
		g.webhookUp.RLock()
		defer g.webhookUp.RUnlock()
	}
	from := time.Now()
	revision, err := g.git.Commit(files)
	if err != nil {
		return err
	}
	source, k := g.gitRepository(), g.kustomization(valuesFolder)
	err = errors.Join(g.request(ctx, source), g.await(ctx, source, func() bool { return source.GetArtifact().HasRevision(revision) }))
	for _, c := range changes {
		c.from, c.done, c.commit = from, time.Now(), revision
		g.changes = append(g.changes, c)
	}
	if hasValues {
		err = errors.Join(err, g.await(ctx, k, func() bool { return k.Status.LastAppliedRevision == revision }))
	}
	return err
}

// edit writes the file that has one of a release's inputs.
func (g *graph) edit(ctx context.Context, files map[string][]byte, r *release, in input) (err error) {
	var obj client.Object
	folder := r.folder
	switch {
	case in == values:
		folder, obj = valuesFolder, g.valuesObject(r)
	case in == chart:
		// A version is published before a commit names it.
		repository, asked := g.helmRepository(), time.Now()
		folder, obj = sourcesFolder, g.helmChart(r)
		err = errors.Join(g.push(r), g.request(ctx, repository),
			g.await(ctx, repository, func() bool { return flux.Source(repository).Answered.After(asked) }))
	case folder == umbrella:
		folder = folders[0]
		obj, err = g.umbrellaRelease()
	case r.substituted:
		// The manifest stays the same after the first time.
		obj, err = g.helmRelease(r), g.write(files, variablesFolder, g.variables())
	default:
		obj = g.helmRelease(r)
	}
	if err != nil {
		return err
	}
	return g.write(files, folder, obj)
}

func (g *graph) write(files map[string][]byte, folder string, obj client.Object) (err error) {
	files[folder+"/"+obj.GetName()+".yaml"], err = g.YAML(obj)
	return err
}

// await reads an object until it has caught up.
func (g *graph) await(ctx context.Context, obj client.Object, caughtUp func() bool) error {
	return insist(ctx, func() error {
		if err := g.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil || caughtUp() {
			return err
		}
		return fmt.Errorf("%s/%s has yet to catch up", g.namespace, obj.GetName())
	})
}

func (g *graph) apply(ctx context.Context, objects ...client.Object) error {
	for _, obj := range objects {
		if err := insist(ctx, func() error { _, err := g.Apply(ctx, obj); return err }); err != nil {
			return err
		}
	}
	return nil
}

// applyAndAwait returns once a folder's Kustomization has applied it.
func (g *graph) applyAndAwait(ctx context.Context, folder string) error {
	k := g.kustomization(folder)
	return errors.Join(g.apply(ctx, k), g.await(ctx, k, func() bool { return k.Status.LastAppliedRevision != "" }))
}

// request tells Flux of something new, as a Receiver does.
func (g *graph) request(ctx context.Context, source client.Object) error {
	return insist(ctx, func() error {
		_, err := g.Reconcile(ctx, source)
		return err
	})
}

// retire stops the sources, whose servers are about to go.
func (g *graph) retire(ctx context.Context) error {
	suspend := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"suspend": true}}`))
	return errors.Join(g.Client.Patch(ctx, g.helmRepository(), suspend), g.Client.Patch(ctx, g.gitRepository(), suspend))
}
