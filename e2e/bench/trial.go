package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/fluxwave/fluxwave/e2e/plane"
)

// checks is how a Kustomization waits for its releases.
type checks string

const (
	byWait         checks = "wait"
	byHealthChecks checks = "healthChecks"
)

// tuned is how the owners of large repositories run Flux.
var tuned = func() plane.FluxFlags {
	flags := []string{"--concurrent=20", "--requeue-dependency=5s"}
	cancelling := append(slices.Clip(flags), "--feature-gates=CancelHealthCheckOnNewRevision=true")
	return plane.FluxFlags{Source: flags, Kustomize: cancelling, Helm: flags}
}()

// These are the contenders of a trial.
const (
	withFluxwave = "fluxwave"
	fluxAlone    = "flux-tuned"
	// noOrder leaves out every `dependsOn` and health check, so it times the work that Flux must do whoever orders it.
	noOrder = "unordered"
)

// trial is one contender on one layout. Each run goes through its works in turn.
type trial struct {
	*layout
	checks           checks
	contender, label string
	fluxwave         bool
	// works are those that were picked, and results has the runs of each.
	works   []work
	results map[string][]result
}

func (t *trial) String() string { return fmt.Sprintf("%s/%s/%s", t.name, t.checks, t.contender) }

type result struct {
	// deployed runs to Helm's last record, and ready to the last Kustomization being Ready.
	deployed, ready time.Duration
	// outOfOrder counts pairs of releases, and asks is the most requests that one Kustomization got from fluxwave.
	outOfOrder, actions, asks, warnings int
	// requests counts all that the API server answered.
	requests int
	// processor is the processor time that the work took, until all was Ready.
	processor processorTime
}

// work is one change to the repository. With no commit, start returns no revision.
type work struct {
	name, title string
	onlyDeepest bool
	start       func(context.Context, *repository) (revision string, at time.Time, err error)
}

var works = []work{
	{name: "install", title: "Install", start: moveTags("1.0.0", 0)},
	{name: "one-app", title: "A commit to the deepest app", onlyDeepest: true, start: func(ctx context.Context, r *repository) (string, time.Time, error) {
		r.values[r.apps[len(r.apps)-1]] = "new"
		return r.commit(ctx)
	}},
	{name: "tags", title: "A commit that moves every tag", start: moveTags("1.1.0", 0)},
	{name: "slow-registry", title: "The same, with a registry that takes 1 s", start: moveTags("1.2.0", time.Second)},
	{name: "ranges", title: "Ranges that move, the deepest first", start: func(ctx context.Context, r *repository) (string, time.Time, error) {
		r.registry.SetDelay(0)
		r.chart = sourcev1.OCIRepositoryRef{SemVer: "1.x"}
		revision, _, err := r.commit(ctx)
		if err == nil {
			_, err = r.awaitKustomizations(ctx, revision)
		}
		time.Sleep(idleBefore)
		if err := errors.Join(err, r.publish("1.3.0")); err != nil {
			return "", time.Time{}, err
		}
		return "", time.Now(), r.pollCharts(ctx)
	}},
}

func moveTags(version string, delay time.Duration) func(context.Context, *repository) (string, time.Time, error) {
	return func(ctx context.Context, r *repository) (string, time.Time, error) {
		r.chart = sourcev1.OCIRepositoryRef{Tag: version}
		r.registry.SetDelay(delay)
		if err := r.publish(version); err != nil {
			return "", time.Time{}, err
		}
		return r.commit(ctx)
	}
}

// pickTrials gives each trial the install too, which the other works need.
func pickTrials(picked *regexp.Regexp) (trials []*trial) {
	for _, l := range []*layout{chainOfKustomizations(), homeLab(), wideHomeLab()} {
		for _, checks := range []checks{byWait, byHealthChecks} {
			for _, t := range []trial{
				{contender: withFluxwave, label: "fluxwave", fluxwave: true},
				{contender: fluxAlone, label: "Flux alone"},
				{contender: noOrder, label: "Flux with no order"},
			} {
				t.layout, t.checks, t.results = l, checks, map[string][]result{}
				isPicked := func(w work) bool { return picked.MatchString(t.String() + "/" + w.name) }
				if slices.ContainsFunc(works, isPicked) {
					t.works = slices.DeleteFunc(slices.Clone(works), func(w work) bool { return !isPicked(w) && w.name != works[0].name })
					trials = append(trials, &t)
				}
			}
		}
	}
	return trials
}

func runTrials(ctx context.Context, trials []*trial, runs int) error {
	for range runs {
		for _, t := range trials {
			if err := plane.With(ctx, plane.Start, t.run); err != nil {
				return fmt.Errorf("%s: %w", t, err)
			}
		}
	}
	return nil
}

func (t *trial) run(ctx context.Context, p *plane.Plane) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	records, err := startContender(ctx, p, tuned, t.fluxwave)
	if err != nil {
		return err
	}
	r, err := newRepository(ctx, t, p)
	if err != nil {
		return err
	}
	defer r.close()
	if r.ready, err = watchKustomizations(ctx, p); err != nil {
		return err
	}
	revisions := map[*app]int{}
	for _, w := range t.works {
		time.Sleep(idleBefore)
		changed := t.apps
		if w.onlyDeepest {
			changed = changed[len(changed)-1:]
		}
		for _, a := range changed {
			revisions[a]++
		}
		measured, err := r.measure(ctx, w, records, changed, revisions)
		if err != nil {
			return fmt.Errorf("%s: %w", w.title, err)
		}
		t.results[w.title] = append(t.results[w.title], measured)
		fmt.Fprintf(os.Stderr, "%s: %s: | %s |\n", t, w.title, t.cells([]result{measured}))
	}
	return nil
}
