package metrics

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxwave/fluxwave/internal/order"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

var epoch = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// result takes a state, "lifting" for a release that is being let go, or
// "expecting" for one whose Kustomization has yet to apply.
func result(name string, wave int, state order.State) order.Result {
	r := order.Result{
		Release: &model.Release{Key: model.Key{Namespace: "shop", Name: name}, Hold: &model.Hold{Seen: epoch}},
		Group:   model.Group{Namespace: "shop"}, Wave: model.WaveOf(int32(wave)), Enabled: true, Managed: true, State: state,
	}
	r.Cause = &model.Cause{Release: r.Key}
	switch state {
	case "expecting":
		r.State, r.Expecting = order.StateCurrent, true
	case "lifting":
		r.State, r.Cause.Reason = order.StateHeld, model.ReasonLifting
	case "frozen":
		r.State, r.Cause.Reason = order.StateHeld, model.ReasonFrozen
	case "blocked":
		r.State, r.Cause.Reason = order.StateHeld, model.ReasonFailed
	case order.StateFailed:
		r.Cause.Reason = model.ReasonFailed
	default:
	}
	return r
}

func decision(results ...order.Result) *order.Decision {
	d := order.Decide(&model.Snapshot{}, epoch, order.DefaultOptions())
	d.Results = results
	return d
}

// play shows the collectors one row of states a second, for a and b in wave 0
// and c in wave 1. It returns the durations' sums, by wave or else "rollout".
func play(t *testing.T, rows ...[3]order.State) map[string]float64 {
	registry := prometheus.NewPedanticRegistry()
	m := NewWatcher(registry)
	for second, row := range rows {
		m.Observe(decision(result("a", 0, row[0]), result("b", 0, row[1]), result("c", 1, row[2])),
			epoch.Add(time.Duration(second)*time.Second))
	}
	series, sums := gather(t, registry), map[string]float64{}
	for _, wave := range series["fluxwave_wave_duration_seconds"] {
		sums[wave.GetLabel()[1].GetValue()] = wave.GetHistogram().GetSampleSum()
	}
	sums["rollout"] = series["fluxwave_rollout_duration_seconds"][0].GetHistogram().GetSampleSum()
	return sums
}

func gather(t *testing.T, registry prometheus.Gatherer) map[string][]*dto.Metric {
	families, err := registry.Gather()
	require.NoError(t, err)
	series := map[string][]*dto.Metric{}
	for _, family := range families {
		series[family.GetName()] = family.GetMetric()
	}
	return series
}

func TestAWaveLastsFromItsFirstLiftToItsLastRelease(t *testing.T) {
	assert.Equal(t, map[string]float64{"0": 3, "1": 1, "rollout": 5}, play(t,
		[3]order.State{"held", "held", "held"},
		[3]order.State{"lifting", "held", "held"},
		[3]order.State{"current", "lifting", "held"},
		[3]order.State{"current", "progressing", "held"},
		[3]order.State{"current", "current", "lifting"},
		[3]order.State{"current", "current", "current"}))
}

func TestACommitThatComesLevelByLevelIsOneRollout(t *testing.T) {
	assert.Equal(t, map[string]float64{"0": 1, "1": 1, "rollout": 4}, play(t,
		[3]order.State{"lifting", "current", "expecting"},
		[3]order.State{"current", "current", "expecting"},
		[3]order.State{"current", "current", "expecting"},
		[3]order.State{"current", "current", "lifting"},
		[3]order.State{"current", "expecting", "current"},
		[3]order.State{"current", "current", "current"}))
}

func TestAnObservedUpgradeBetweenTwoDecisionsIsTimedOnce(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	m := NewWatcher(registry)
	// The first decision finds an upgrade that ended before this watcher led.
	for second, began := range []time.Duration{-time.Hour, 750 * time.Millisecond, 750 * time.Millisecond} {
		r := result("a", 0, order.StateCurrent)
		r.Enabled, r.Managed, r.OnlyObserved, r.Cause = false, false, true, nil
		r.Change = model.Change{BeganAt: epoch.Add(began), EndedAt: epoch.Add(began + time.Millisecond)}
		m.Observe(decision(r), epoch.Add(time.Duration(second)*time.Second))
	}
	for _, name := range []string{"fluxwave_wave_duration_seconds", "fluxwave_rollout_duration_seconds"} {
		series := gather(t, registry)[name]
		require.Len(t, series, 1, name)
		assert.Equal(t, uint64(1), series[0].GetHistogram().GetSampleCount(), name)
		assert.InDelta(t, 0.25, series[0].GetHistogram().GetSampleSum(), 0, name)
	}
}

func TestAnOldFailureIsNoPartOfTheNextRollout(t *testing.T) {
	assert.Equal(t, map[string]float64{"0": 1, "rollout": 1}, play(t,
		[3]order.State{"lifting", "current", "current"},
		[3]order.State{"failed", "current", "current"},
		[3]order.State{"failed", "lifting", "current"},
		[3]order.State{"failed", "current", "current"}))
}

func TestAnIncidentIsNoSampleAndItsRevertIsOne(t *testing.T) {
	assert.Equal(t, map[string]float64{"0": 1, "1": 1, "rollout": 2}, play(t,
		[3]order.State{"lifting", "current", "held"},
		[3]order.State{"failed", "current", "blocked"},
		[3]order.State{"failed", "current", "blocked"},
		[3]order.State{"failed", "current", "blocked"},
		[3]order.State{"lifting", "current", "held"},
		[3]order.State{"current", "current", "lifting"},
		[3]order.State{"current", "current", "current"}))
}

func TestLabelsAreBoundedAndGoWithTheirSubject(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	m := NewWatcher(registry)
	var results []order.Result
	for wave := range 2 * maxHolds {
		results = append(results, result(fmt.Sprint(wave), wave, order.StateHeld))
	}
	count := func(name string) int {
		n, err := testutil.GatherAndCount(registry, name)
		require.NoError(t, err)
		return n
	}
	m.Observe(decision(results...), epoch)
	assert.Equal(t, maxWavesPerGroup+1, count("fluxwave_wave_duration_seconds"))
	assert.Equal(t, maxHolds, count("fluxwave_held_seconds"))

	m.Observe(decision(), epoch)
	for _, name := range []string{"releases", "held_seconds", "wave_duration_seconds", "rollout_duration_seconds"} {
		assert.Zero(t, count("fluxwave_"+name), name)
	}
}

func TestAWaitForAControlIsNoLatency(t *testing.T) {
	const current, progressing = order.StateCurrent, order.StateProgressing
	assert.Equal(t, map[string]float64{"0": 3, "1": 1, "rollout": 4}, play(t,
		[3]order.State{"frozen", "frozen", "frozen"},
		[3]order.State{"lifting", order.StateHeld, order.StateHeld},
		[3]order.State{progressing, "frozen", "frozen"},
		[3]order.State{current, "frozen", "frozen"},
		[3]order.State{current, "frozen", "frozen"},
		[3]order.State{current, "lifting", order.StateHeld},
		[3]order.State{current, current, "lifting"},
		[3]order.State{current, current, current}))
}

func TestAFailureShowsThroughTheHoldOfItsFix(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	db, app := result("db", 0, order.StateHeld), result("app", 1, order.StateHeld)
	db.LastFailed = true
	NewWatcher(registry).Observe(decision(db, app), epoch)
	require.NoError(t, testutil.GatherAndCompare(registry, strings.NewReader(`
# HELP fluxwave_held_failed 1 for a held release whose last Helm action failed. The held change may be its fix.
# TYPE fluxwave_held_failed gauge
fluxwave_held_failed{group="shop",release="shop/db",wave="0"} 1
`), "fluxwave_held_failed"))
}
