package metrics

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/fluxwave/fluxwave/internal/order"
	"github.com/fluxwave/fluxwave/internal/order/model"
	"github.com/fluxwave/fluxwave/internal/span"
)

var rolloutBuckets = []float64{.25, .5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600}

var (
	releasesDesc = prometheus.NewDesc("fluxwave_releases",
		"Releases in enabled and observed namespaces, by state.", []string{"group", "wave", "state"}, nil)
	// `namespace` and `name` would collide with the labels that a scrape adds.
	heldDesc = prometheus.NewDesc("fluxwave_held_seconds",
		"How long a held release has been held.", []string{"group", "wave", "release"}, nil)
	heldFailedDesc = prometheus.NewDesc("fluxwave_held_failed",
		"1 for a held release whose last Helm action failed. The held change may be its fix.", []string{"group", "wave", "release"}, nil)
	stuckDesc = prometheus.NewDesc("fluxwave_stuck",
		"1 for a release that has been held for --stuck-after, with the root cause and the release where it lies.",
		[]string{"group", "wave", "release", "reason", "root"}, nil)
	awaitingDesc = prometheus.NewDesc("fluxwave_awaiting",
		"1 for each control that keeps a held release back: approval, freeze, window or slot.", []string{"group", "wave", "release", "control"}, nil)
)

// Watcher is the watcher's collectors.
type Watcher struct {
	requests
	leader        prometheus.Gauge
	handoff       prometheus.Histogram
	decision      prometheus.Histogram
	notGuaranteed *prometheus.CounterVec
	unordered     *recent
	observed      observed

	mu              sync.Mutex
	waveDuration    *prometheus.HistogramVec
	rolloutDuration *prometheus.HistogramVec
	labels          labeller
	waves, rollouts span.Set[place]
	revisions       revisions
	// last is nil until the first decision.
	last *order.Decision
	// lastBegun is when the latest Helm action that a decision has shown began.
	lastBegun time.Time
}

// NewWatcher registers the watcher's collectors.
func NewWatcher(registry prometheus.Registerer) *Watcher {
	factory := newFactory(registry)
	m := &Watcher{
		requests:  newRequests(factory),
		observed:  newObserved(factory),
		unordered: newRecent(registry, unorderedDesc),
		leader: factory.NewGauge(prometheus.GaugeOpts{
			Name: "fluxwave_leader",
			Help: "1 on the watcher that is deciding: it leads, and its watches are up.",
		}),
		handoff: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "fluxwave_handoff_seconds",
			Help:    "From the last thing that a release or a Kustomization waits for being seen done, to its lift or its request being written.",
			Buckets: fastBuckets,
		}),
		decision: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "fluxwave_decision_duration_seconds",
			Help:    "Time taken by one decision over the whole cluster.",
			Buckets: fastBuckets,
		}),
		notGuaranteed: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "fluxwave_order_not_guaranteed_total",
			Help: "Releases let go with an OrderNotGuaranteed Warning, by reason.",
		}, []string{"reason"}),
		waveDuration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "fluxwave_wave_duration_seconds",
			Help:    "From a wave's first release being let go to its last being current.",
			Buckets: rolloutBuckets,
		}, []string{"group", "wave"}),
		rolloutDuration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "fluxwave_rollout_duration_seconds",
			Help:    "From a group's first release being held to its last being current.",
			Buckets: rolloutBuckets,
		}, []string{"group"}),
		revisions: revisions{sources: map[model.Ref]*revision{}, duration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "fluxwave_revision_duration_seconds",
			Help:    "From a source's new revision to the last of its Kustomizations being Ready at it.",
			Buckets: rolloutBuckets,
		}, []string{"source"})},
		labels: labeller{waves: map[string]map[string]bool{}},
		waves:  span.Set[place]{}, rollouts: span.Set[place]{},
	}
	// A counter that is born at 1 shows no increase, and would raise no alert.
	for _, reason := range model.WarningReasons() {
		m.notGuaranteed.WithLabelValues(string(reason))
	}
	registry.MustRegister((*collector)(m))
	return m
}

// SetDeciding says whether this watcher is the one that decides.
func (m *Watcher) SetDeciding(deciding bool) {
	if deciding {
		m.leader.Set(1)
	} else {
		m.leader.Set(0)
	}
}

// HandedOff records the time from a predecessor being done to the lift, or to the request.
func (m *Watcher) HandedOff(took time.Duration) { m.handoff.Observe(took.Seconds()) }

// NotGuaranteed counts a lift that may be out of order.
func (m *Watcher) NotGuaranteed(namespace string, reason model.Reason) {
	m.unordered.note(namespace, string(reason), time.Now())
	m.notGuaranteed.WithLabelValues(string(reason)).Inc()
}

// Observe takes in a decision that was begun at the given time.
func (m *Watcher) Observe(d *order.Decision, now time.Time) {
	m.decision.Observe(time.Since(now).Seconds())
	m.mu.Lock()
	defer m.mu.Unlock()
	m.revisions.observe(d.Kustomizations, now)
	m.observed.follow(d)

	shown := m.lastBegun
	for i := range d.Results {
		r := &d.Results[i]
		if went := m.wentAt(r, shown, now); !r.Cause.Lasting() && (!went.IsZero() || waitsToGo(r)) {
			m.follow(r, went, now)
		}
		if r.Change.BeganAt.After(m.lastBegun) {
			m.lastBegun = r.Change.BeganAt
		}
	}
	m.last = d
	results, places := span.Index(d), sync.OnceValue(func() map[place]bool { return expectedPlaces(d) })
	expected := func(at place) bool { return places()[at] }
	m.waves.Advance(results, expected, now, func(at place, wave *span.Span) {
		m.waveDuration.WithLabelValues(at.group, at.wave).Observe(wave.Took().Seconds())
	})
	m.rollouts.Advance(results, expected, now, func(at place, rollout *span.Span) {
		m.rolloutDuration.WithLabelValues(at.group).Observe(rollout.Took().Seconds())
	})
}

// expectedPlaces has the waves and the groups.
func expectedPlaces(d *order.Decision) map[place]bool {
	places := map[place]bool{}
	for expected := range span.Expected(d) {
		at := labelsOf(expected)
		places[at], places[place{group: at.group}] = true, true
	}
	return places
}

// wentAt is when a release was let go, if this decision is the one to show that. Nothing holds an
// observed release, so it goes when its Helm action begins, and may be done by now.
func (m *Watcher) wentAt(r *order.Result, shown, now time.Time) time.Time {
	switch {
	case r.OnlyObserved && m.last != nil && r.Change.BeganAt.After(shown):
		return r.Change.BeganAt
	case r.Managed && r.State == order.StateHeld && r.Cause.Reason == model.ReasonLifting && r.Cause.Release == r.Key:
		return now
	}
	return time.Time{}
}

// waitsToGo is true of a held release, and of an observed one that would be held.
func waitsToGo(r *order.Result) bool {
	return r.Managed && r.State == order.StateHeld || r.OnlyObserved && r.Cause != nil && !r.Observed
}

// follow puts such a release in its rollout and its wave. The histograms are
// made now, so that a scrape sees them at zero and rate() sees the first sample.
func (m *Watcher) follow(r *order.Result, went, now time.Time) {
	at := m.labels.place(r)
	m.rollouts.Join(place{group: at.group}, r).Begin(cmp.Or(went, now))
	m.rolloutDuration.WithLabelValues(at.group)
	m.waveDuration.WithLabelValues(at.group, at.wave)
	// A depth changes while the releases below are still arriving, so a release
	// with no wave joins only once it is let go.
	if !went.IsZero() || r.Wave.Set || r.OnlyObserved {
		m.waves.Join(at, r).Begin(went)
	}
}

// collector reports from the last decision, so nothing outlives its subject.
type collector Watcher

func (c *collector) Describe(descs chan<- *prometheus.Desc) {
	descs <- releasesDesc
	descs <- heldDesc
	descs <- heldFailedDesc
	descs <- stuckDesc
	descs <- awaitingDesc
	descs <- closedDesc
	descs <- refusedDesc
	descs <- kustomizationAwaitingDesc
	c.waveDuration.Describe(descs)
	c.rolloutDuration.Describe(descs)
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last == nil {
		return
	}
	collectControls(out, c.last, time.Now())
	c.labels.prune(c.last.Results,
		func(at place) { c.waveDuration.DeleteLabelValues(at.group, at.wave) },
		func(group string) {
			c.waveDuration.DeletePartialMatch(prometheus.Labels{"group": group})
			c.rolloutDuration.DeleteLabelValues(group)
		})
	c.waveDuration.Collect(out)
	c.rolloutDuration.Collect(out)

	counts := map[place]map[order.State]int{}
	var held []*order.Result
	for i := range c.last.Results {
		r := &c.last.Results[i]
		if !r.Enabled && !r.OnlyObserved {
			continue
		}
		at := c.labels.place(r)
		if counts[at] == nil {
			counts[at] = map[order.State]int{}
		}
		counts[at][r.State]++
		if r.State == order.StateHeld {
			held = append(held, r)
		}
	}
	for at, byState := range counts {
		for _, state := range order.States() {
			out <- gauge(releasesDesc, float64(byState[state]), at.group, at.wave, string(state))
		}
	}
	slices.SortFunc(held, func(a, b *order.Result) int { return a.Hold.Since().Compare(b.Hold.Since()) })
	for _, r := range held[:min(len(held), maxHolds)] {
		at := c.labels.place(r)
		out <- gauge(heldDesc, time.Since(r.Hold.Since()).Seconds(), at.group, at.wave, r.String())
		if r.LastFailed {
			out <- gauge(heldFailedDesc, 1, at.group, at.wave, r.String())
		}
		if r.Stuck {
			out <- gauge(stuckDesc, 1, at.group, at.wave, r.String(), string(r.Cause.Reason), r.Cause.Release.String())
		}
		for _, cause := range r.Awaited {
			out <- gauge(awaitingDesc, 1, at.group, at.wave, r.String(), cause.Reason.Control())
		}
	}
}

func gauge(desc *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}
