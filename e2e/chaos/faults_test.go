//go:build e2e

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fluxwave/fluxwave/e2e/plane"
)

// cluster is a control plane with two replicas of the webhook, and two watchers, which elect a leader.
type cluster struct {
	*plane.Plane
	records  *plane.Records
	watchers []*plane.Process
	relays   []*plane.Relay
	webhooks *webhooks
	// kills is false if things are only slow.
	kills bool
	// webhookUp is read-locked for a write to a ConfigMap or a Secret. One that the webhook
	// misses is promised neither its order nor a Warning.
	webhookUp sync.RWMutex
	outages   []outage
}

type outage struct {
	fault      string
	start, end time.Time
}

const (
	killWatcher   = "kill the leading watcher"
	freezeWatcher = "freeze the leading watcher until it has lost its lease"
	killWebhooks  = "kill both replicas of the webhook"
	// These can make a release fail. The last two cut Helm actions short.
	killSourceController = "kill source-controller"
	killHelmController   = "kill helm-controller"
	killAPIServer        = "kill the API server"
)

func newCluster(ctx context.Context, p *plane.Plane, kills bool) (c *cluster, err error) {
	var flags plane.FluxFlags
	if !kills {
		// These are the cures for the Warnings that kustomize-controller's defaults lead to.
		flags.Kustomize = []string{"--concurrent=20", "--feature-gates=CancelHealthCheckOnNewRevision=true"}
	}
	if err := errors.Join(p.StartFluxWith(ctx, flags), p.StartFluxwave(ctx)); err != nil {
		return nil, err
	}
	p.Watcher.Kill()
	standby, err := p.NewFluxwave("watcher", p.Watcher.Path)
	if err != nil {
		return nil, err
	}
	c = &cluster{Plane: p, kills: kills, watchers: []*plane.Process{p.Watcher, standby}}
	for _, watcher := range c.watchers {
		relay, err := plane.NewRelay(watcher)
		if err != nil {
			return nil, err
		}
		c.relays, watcher.Args = append(c.relays, relay), append(watcher.Args, "--leader-elect")
		if err := watcher.Start(ctx); err != nil {
			return nil, err
		}
	}
	if c.webhooks, err = startWebhooks(ctx, p); err != nil {
		return nil, err
	}
	c.records, err = p.WatchRecords(ctx)
	return c, err
}

// strikeAll has each fault strike once, one at a time, and a watch stall before each.
func (c *cluster) strikeAll(ctx context.Context, random *rand.Rand) error {
	restart := func(process *plane.Process) error {
		process.Kill()
		pause(ctx, random, 2*time.Second)
		return process.Start(ctx)
	}
	restartWebhooks := func(replicas ...*replica) (err error) {
		c.webhookUp.Lock()
		defer c.webhookUp.Unlock()
		for _, r := range replicas {
			r.kill()
		}
		pause(ctx, random, 2*time.Second)
		for _, r := range replicas {
			err = errors.Join(err, r.start(ctx))
		}
		return errors.Join(err, c.WaitForAdmission(ctx))
	}
	faults := []struct {
		name   string
		strike func(leader *plane.Process) error
	}{
		{killWatcher, restart},
		{freezeWatcher, func(leader *plane.Process) error {
			defer leader.Freeze()()
			_, err := c.leader(ctx, leader)
			return err
		}},
		{"kill one replica of the webhook", func(*plane.Process) error { return restartWebhooks(c.webhooks.replicas[random.IntN(2)]) }},
		{killWebhooks, func(*plane.Process) error { return restartWebhooks(c.webhooks.replicas...) }},
		{killSourceController, func(*plane.Process) error { return restart(c.SourceController) }},
		{"kill kustomize-controller", func(*plane.Process) error { return restart(c.KustomizeController) }},
		{killHelmController, func(*plane.Process) error { return restart(c.HelmController) }},
		{killAPIServer, func(*plane.Process) error { return c.CrashAPIServer(ctx) }},
	}
	for _, i := range random.Perm(len(faults)) {
		if _, err := c.leader(ctx, nil); err != nil {
			return err
		}
		c.stallAWatch(ctx, random)
		if pause(ctx, random, 8*time.Second); !c.kills {
			continue
		}
		leader, err := c.leader(ctx, nil)
		if err != nil {
			return err
		}
		start := time.Now()
		if err := faults[i].strike(leader); err != nil {
			return fmt.Errorf("%s: %w", faults[i].name, err)
		}
		c.outages = append(c.outages, outage{faults[i].name, start, time.Now()})
	}
	return nil
}

// struck reports whether one of these faults was in effect at any time between two others.
func (c *cluster) struck(from, until time.Time, faults ...string) bool {
	return slices.ContainsFunc(c.outages, func(o outage) bool {
		return slices.Contains(faults, o.fault) && o.start.Before(until) && from.Before(o.end)
	})
}

// leader waits until a watcher other than the given one decides. As a kubelet
// would, it restarts one that has ended because it lost its lease.
func (c *cluster) leader(ctx context.Context, other *plane.Process) (leader *plane.Process, err error) {
	err = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		for _, leader = range c.watchers {
			if leader == other {
				continue
			}
			if leader.Exited() {
				leader.Kill()
				if err := leader.Launch(); err != nil {
					return false, err
				}
			}
			metrics, _ := leader.Metrics(ctx) // It may be starting.
			if series := metrics["fluxwave_leader"].GetMetric(); len(series) > 0 && series[0].GetGauge().GetValue() == 1 {
				return true, nil
			}
		}
		return false, nil
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for a watcher to lead: %w", err)
	}
	return leader, nil
}

// pause spaces the changes and the faults at random. Nothing waits on it for a result.
func pause(ctx context.Context, random *rand.Rand, most time.Duration) {
	pauseUntil(ctx, nil, random, most)
}

// pauseUntil is a pause that the end of the round cuts short.
func pauseUntil(ctx context.Context, stop <-chan struct{}, random *rand.Rand, most time.Duration) {
	select {
	case <-stop:
	case <-time.After(time.Duration(random.Int64N(int64(most)))):
	case <-ctx.Done():
	}
}

// insist repeats a step through any outage.
func insist(ctx context.Context, step func() error) error {
	var last error
	err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		if err := step(); ctx.Err() == nil {
			last = err
			return err == nil, nil
		}
		return false, nil
	})
	return errors.Join(last, err)
}
