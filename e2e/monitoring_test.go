//go:build e2e

package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/hold"
)

// newRefusedEstate has a freeze refuse a commit, and returns Flux's message about that.
func newRefusedEstate(t *testing.T) (e *estate, message string) {
	e = newEstate(t)
	e.commitFirst(files{"apps/all.yaml": e.yaml(e.plain("config", "one"))})
	e.install(e.apps(false))
	e.close(hold.KeyFreeze, "true")
	return e, e.awaitRefused("apps", e.git.deliver(files{"apps/all.yaml": e.yaml(e.plain("config", "two"))}))
}

func TestMonitoringShowsARolloutAndAStuckHold(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	s := newStory(t)
	chart, secondWatcher := renderMonitoring(t), s.impatientWatcher()
	p := monitoringPrometheus{s, s.startPrometheus(chart, secondWatcher), time.Now()}

	controlled := newStory(t, hold.KeyMaxParallel, "1")
	controlled.apply(controlled.each(five[:2], annotated(hold.KeySoak, "1h"))...)
	controlled.apply(controlled.release("shut", annotated(hold.KeyApproval, "required"), annotated(hold.KeyFreeze, "true"),
		annotated(hold.KeyWindow, windowAt(time.Now().Add(9*time.Hour), time.Hour))))
	frozen, _ := newRefusedEstate(t)
	frozen.apply(frozen.release("fix"))
	frozen.awaitControl("fix", "freeze")
	frozen.cli(0, "skip", "fix")
	mended := newStory(t)
	mended.apply(mended.release("db", with(values{Broken: true})))
	mended.awaitStalled("db")
	mended.apply(mended.release("db", annotated(hold.KeyApproval, "required")))
	observed := newObservedStory(t)
	observed.installChain()
	observed.upgradeOutOfOrder()
	observed.waitForAPoll()
	s.applyEach(s.waves(2)...)
	s.assertOrder(1, waveNames(2)...)
	git := s.newGit("git", files{"config/values.yaml": s.yaml(s.valuesMap("values", "old"))})
	s.apply(noWait(git.kustomization("config")))
	s.awaitApplied("", "config")
	s.awaitApplied(git.deliver(files{"config/values.yaml": s.yaml(s.valuesMap("values", "new"))}), "config")
	// A rate needs a sample from before the next lift.
	p.await("a lift is scraped", `fluxwave_requests_total{reason="lift"} and on (instance) fluxwave_releases{group="$group"}`)
	s.block(s.release("w1", wave(1), value("new")))
	require.NoError(t, secondWatcher.Start(s.ctx))

	p.await("the stuck hold raises its alert", `ALERTS{alertname="FluxwaveHoldStuck", namespace="$group", group="$group", root="$group/blocker"}`)
	p.await("the first skip raises its alert", `ALERTS{alertname="FluxwaveControlPassed", reason="Skipped", namespace="`+frozen.ns+`"}`)
	p.await("a refusal is neither failed nor stuck", `absent(fluxwave_stuck{group="`+frozen.ns+`"} or fluxwave_releases{group="`+frozen.ns+`", state="failed"} > 0)`)
	p.await("the refused Kustomization waits", `fluxwave_kustomization_awaiting{kustomization="`+frozen.home.ns+`/apps", control="freeze"}`)
	p.await("both watchers report the hold", `count(fluxwave_held_seconds{release="$group/w1"}) == 2`)
	p.assertPanels(chart.panels, map[string]string{"fluxwave_observed_": observed.ns, "fluxwave_awaiting": controlled.ns, "applier, control": frozen.ns})
	failed := chart.panels[slices.IndexFunc(chart.panels, func(panel monitoringPanel) bool { return panel.Title == "Failed" })]
	p.assertPanels([]monitoringPanel{failed}, map[string]string{"fluxwave_held_failed": mended.ns})
	p.assertRules()
}

func TestMonitoringExclusionListDropsOnlyWaits(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.apply(s.release("orphan", optedOut, dependsOn("missing")))
	// While db soaks it is Ready, so the gate is what Flux stops at.
	s.apply(s.release("db", wave(0), annotated(hold.KeySoak, "1h")), s.release("held", wave(1)))
	s.awaitCurrent("db")
	s.reconcile("held")
	s.awaitMessage("held", hold.Gate)
	s.awaitMessage("orphan", "missing")

	list := monitoringObject[struct {
		Spec struct{ ExclusionList []string }
	}](t, monitoringFluxAlert(t)).Spec.ExclusionList
	require.Len(t, list, 3)
	// The stand-in records no Events. Flux's have the text of the Ready condition.
	told := func(name string) (message string) {
		s.awaitRelease(name, "waits", func(r *helmv2.HelmRelease) bool {
			ready := apimeta.FindStatusCondition(r.Status.Conditions, meta.ReadyCondition)
			message = ready.Message
			return ready.Reason == helmv2.DependencyNotReadyReason
		})
		if plane.RealHelmController() {
			return s.awaitEvent(name, helmv2.DependencyNotReadyReason, message)
		}
		return message
	}
	assert.Contains(t, told("held"), hold.Gate)
	assert.Regexp(t, list[0], told("held"))
	assert.NotRegexp(t, strings.Join(list, "|"), told("orphan"))

	_, refusal := newRefusedEstate(t)
	assert.Regexp(t, list[1], refusal)
	s.control(hold.KeyTeardown, "ordered")
	s.await("the last entry names a deletion out of turn", func() bool {
		err := cluster.Client.Delete(s.ctx, s.named("db"), client.DryRunAll)
		return err != nil && regexp.MustCompile(list[2]).MatchString(err.Error())
	})
}

// monitoringPrometheus asks what Grafana would, with the story's group chosen.
type monitoringPrometheus struct {
	*story
	api     promv1.API
	started time.Time
}

// values returns every sample of the answer.
func (p monitoringPrometheus) values(query monitoringQuery) (values []float64, err error) {
	expr := strings.NewReplacer("$group", p.ns, "$__range", "1h", "$__rate_interval", "1m").Replace(query.Expr)
	var answer model.Value
	if query.Instant {
		answer, _, _, err = p.api.Query(p.ctx, expr, time.Now())
	} else {
		answer, _, _, err = p.api.QueryRange(p.ctx, expr, promv1.Range{Start: p.started, End: time.Now(), Step: time.Second})
	}
	switch answer := answer.(type) {
	case model.Vector:
		for _, sample := range answer {
			values = append(values, float64(sample.Value))
		}
	case model.Matrix:
		for _, series := range answer {
			for _, sample := range series.Values {
				values = append(values, float64(sample.Value))
			}
		}
	}
	return values, err
}

func (p monitoringPrometheus) awaitValues(what string, query monitoringQuery, good func([]float64) bool) {
	p.Helper()
	require.EventuallyWithT(p, func(c *assert.CollectT) {
		values, err := p.values(query)
		require.NoError(c, err)
		assert.True(c, len(values) > 0 && good(values), "got %v", values)
	}, longest, tick, "%s: %s", what, query.Expr)
}

func (p monitoringPrometheus) await(what, expr string) {
	p.Helper()
	p.awaitValues(what, monitoringQuery{Expr: expr, Instant: true}, func([]float64) bool { return true })
}

// assertPanels wants a value above zero of each query: a series that merely exists shows no rollout.
// Some metrics are asked of another group than the story's.
func (p monitoringPrometheus) assertPanels(panels []monitoringPanel, groupOf map[string]string) {
	p.Helper()
	for _, panel := range panels {
		good := func(values []float64) bool { return slices.ContainsFunc(values, func(v float64) bool { return v > 0 }) }
		switch panel.Title {
		case "Rolling out", "Failed", "Stuck":
			// What both watchers report counts once.
			good = func(values []float64) bool { return slices.Equal(values, []float64{1}) }
		case "Order not guaranteed":
			// It counts every story's, and this one has none.
			good = func(values []float64) bool { return values[0] >= 0 }
		}
		require.NotEmpty(p, panel.Targets, panel.Title)
		for _, query := range panel.Targets {
			for metric, group := range groupOf {
				if strings.Contains(query.Expr, metric) {
					query.Expr = strings.ReplaceAll(query.Expr, "$group", group)
				}
			}
			p.awaitValues(panel.Title, query, good)
			p.assertExported(query.Expr)
		}
	}
}

func (p monitoringPrometheus) assertRules() {
	p.Helper()
	answer, err := p.api.Rules(p.ctx, nil)
	require.NoError(p, err)
	require.Len(p, answer.Groups, 1)
	for _, rule := range answer.Groups[0].Rules {
		alert, ok := rule.(promv1.AlertingRule)
		require.True(p, ok)
		assert.Equal(p, promv1.RuleHealth(promv1.RuleHealthGood), alert.Health, "%s: %s", alert.Name, alert.LastError)
		p.assertExported(alert.Query)
	}
	p.await("a healthy fluxwave raises no critical alert", `absent(ALERTS{severity="critical"})`)
}

var monitoringMetricName = regexp.MustCompile(`\b(fluxwave|apiserver)_\w+`)

// assertExported finds a misspelt metric that an `or`, or an alert's silence, would hide.
func (p monitoringPrometheus) assertExported(expr string) {
	p.Helper()
	for _, name := range monitoringMetricName.FindAllString(expr, -1) {
		if name == "fluxwave_order_not_guaranteed_timestamp_seconds" {
			continue // It has a series only after such a Warning, and this story gives none.
		}
		if !strings.HasPrefix(name, "apiserver_") {
			p.await("the metric is exported", name)
			continue
		}
		// The API server has too many series to scrape every second.
		series := regexp.MustCompile(`(?m)^` + name + `\{code="200",name="release\.fluxwave\.dev"`)
		assert.True(p, series.MatchString(p.mustRun("", "kubectl", "get", "--raw", "/metrics")), "the API server exports %s", name)
	}
}
