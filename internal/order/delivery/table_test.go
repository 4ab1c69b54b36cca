package delivery

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func key(name string) model.Key { return model.Key{Namespace: "shop", Name: name} }

// cluster has the release app, which the Kustomization apps applies from the repository git.
type cluster struct {
	model.Snapshot
	git  *model.Source
	apps *model.Kustomization
	app  *model.Release
}

func newCluster() *cluster {
	c := &cluster{Snapshot: model.Snapshot{Namespaces: map[string]*model.Namespace{"shop": {Enabled: true}}, Sources: map[model.Ref]*model.Source{}}}
	c.git = c.source(model.KindGitRepository, "git")
	c.apps, c.app = c.kustomization("apps"), c.release("app")
	c.app.Kustomization = c.apps.Key
	return c
}

func (c *cluster) source(kind model.Kind, name string) *model.Source {
	s := &model.Source{Ref: model.Ref{Kind: kind, Key: key(name)}, Observed: true, Serves: true, Revision: "r1"}
	c.Sources[s.Ref] = s
	return s
}

func (c *cluster) kustomization(name string) *model.Kustomization {
	k := &model.Kustomization{Key: key(name), Source: c.git.Ref, Stage: model.StageReady, Observed: true, HasInventory: true, Attempted: "r1", Applied: "r1"}
	c.Kustomizations = append(c.Kustomizations, k)
	return k
}

func (c *cluster) release(name string) *model.Release {
	r := &model.Release{Key: key(name), Status: model.Status{Phase: model.PhaseReady, Observed: true, Ready: true}}
	c.Releases = append(c.Releases, r)
	return r
}

// dependency gives apps one that is at a stage of the new revision, and has apps poll for it.
func (c *cluster) dependency(stage model.Stage) {
	c.kustomization("infra").Stage = stage
	c.apps.DependsOn, c.apps.Stage, c.apps.Attempted = []model.KustomizationDependency{{Key: key("infra")}}, model.StageWaiting, "r0"
}

func (c *cluster) table() (*Table, *graph.Release) {
	g := graph.New(&c.Snapshot, graph.Options{Inherit: true})
	return New(g, now, Options{QuietPeriod: time.Second}), g.Releases[0]
}

func TestEveryInputIsFollowedToItsEnd(t *testing.T) {
	configMap := []model.Ref{{Kind: model.KindConfigMap, Key: key("settings")}}
	for name, link := range map[string]func(c *cluster, other *model.Kustomization){
		"a release's values": func(c *cluster, other *model.Kustomization) {
			c.app.Values, other.Supplies = []model.Values{{Kind: model.KindConfigMap, Name: "settings"}}, configMap
		},
		"its source": func(c *cluster, other *model.Kustomization) {
			chart := c.source(model.KindOCIRepository, "app")
			c.app.Source, chart.Kustomization = chart.Ref, other.Key
		},
		"a Kustomization's manifest": func(c *cluster, other *model.Kustomization) { c.apps.Parent = other.Key },
		"its repository":             func(c *cluster, other *model.Kustomization) { c.git.Kustomization = other.Key },
		"its variables":              func(c *cluster, other *model.Kustomization) { c.apps.Variables, other.Supplies = configMap, configMap },
		"what its repository includes": func(c *cluster, other *model.Kustomization) {
			included := c.source(model.KindGitRepository, "shared")
			c.git.Inputs, included.Inputs, included.Kustomization = []model.Input{{Ref: included.Ref}}, []model.Input{{Ref: c.git.Ref}}, other.Key
		},
	} {
		c := newCluster()
		c.kustomization("unrelated")
		link(c, c.kustomization("other"))
		table, app := c.table()
		var names []string
		for _, d := range table.Of(app) {
			names = append(names, d.Ref.Name)
		}
		assert.Equal(t, []string{"apps", "other"}, names, name)
	}
}

func TestADelivererOfAnyKindHasOneState(t *testing.T) {
	umbrella := func(edit func(*model.Release)) func(*cluster) {
		return func(c *cluster) {
			u := c.release("umbrella")
			c.app.Kustomization, c.app.Umbrella = model.Key{}, u.Key
			edit(u)
		}
	}
	for name, tc := range map[string]struct {
		edit  func(*cluster)
		state State
		// reason is that of the wait, or of the failure.
		reason model.Reason
	}{
		"Ready":                  {func(*cluster) {}, Done, ""},
		"in its health checks":   {func(c *cluster) { c.apps.Stage = model.StageChecking }, Done, ""},
		"unhealthy":              {func(c *cluster) { c.apps.Stage = model.StageUnhealthy }, Done, ""},
		"suspended":              {func(c *cluster) { c.apps.Suspended, c.git.Revision = true, "r2" }, Suspended, ""},
		"queued":                 {func(c *cluster) { c.git.Revision = "r2" }, Pending, model.ReasonKustomizationQueued},
		"applying":               {func(c *cluster) { c.apps.Stage = model.StageApplying }, Pending, model.ReasonKustomizationApplying},
		"checking an older one":  {func(c *cluster) { c.apps.Stage, c.git.Revision = model.StageChecking, "r2" }, Pending, model.ReasonKustomizationBusy},
		"behind one at work":     {func(c *cluster) { c.dependency(model.StageChecking) }, Pending, model.ReasonKustomizationWaiting},
		"built too early":        {func(c *cluster) { c.git.RepackedAt = now }, Pending, model.ReasonInputsChanged},
		"on an outdated source":  {func(c *cluster) { c.Outdated = map[model.Ref]bool{c.git.Ref: true} }, Pending, model.ReasonSourceBehind},
		"failed":                 {func(c *cluster) { c.apps.Stage = model.StageFailed }, Failed, model.ReasonKustomizationFailed},
		"behind one that failed": {func(c *cluster) { c.dependency(model.StageUnhealthy) }, Failed, model.ReasonKustomizationUnhealthy},

		"an umbrella that is Ready":     {umbrella(func(*model.Release) {}), Done, ""},
		"an umbrella that is held":      {umbrella(func(u *model.Release) { u.Hold = &model.Hold{} }), Pending, model.ReasonUmbrellaPending},
		"an umbrella at work":           {umbrella(func(u *model.Release) { u.Phase = model.PhaseActing }), Pending, model.ReasonUmbrellaPending},
		"an umbrella that has failed":   {umbrella(func(u *model.Release) { u.Phase = model.PhaseFailed }), Failed, model.ReasonUmbrellaFailed},
		"an umbrella that is suspended": {umbrella(func(u *model.Release) { u.Suspended = true }), Suspended, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			tc.edit(c)
			table, app := c.table()
			assert.Equal(t, tc.state, table.Of(app)[0].State)

			var reason model.Reason
			if outlook := table.Known(app); outlook.Pending != nil {
				reason = outlook.Pending.Reason
			} else if outlook.Blocker != nil {
				reason = outlook.Blocker.Reason
			}
			assert.Equal(t, tc.reason, reason)
		})
	}
}

func TestAPossibleDelivererIsWaitedForButNeverBlocks(t *testing.T) {
	c := newCluster()
	c.app.Hold, c.app.Wave = &model.Hold{}, model.WaveOf(1)
	other := c.kustomization("other")
	other.Namespaces, other.Stage = []string{"shop"}, model.StageApplying
	table, app := c.table()
	assert.Equal(t, other.Ref(), table.Possible(app).Pending.Object)
	assert.Zero(t, table.Origin(app))

	other.Stage = model.StageFailed
	table, app = c.table()
	assert.Equal(t, Outlook{Undelivered: app.Because(model.ReasonKustomizationFailed, other.Ref())}, table.Possible(app))
}

func TestOnlyItsOwnShardShowsThatAWorkerMayComeFree(t *testing.T) {
	for shard, progresses := range map[string]bool{"": true, "other": false} {
		c := newCluster()
		queued, busy := c.kustomization("queued"), c.kustomization("busy")
		busy.Stage, busy.Shard = model.StageApplying, shard
		table, _ := c.table()
		assert.Equal(t, progresses, table.QueuedSince(table.graph.Kustomization(queued.Key)).Equal(table.now), "shard %q", shard)
	}
}
