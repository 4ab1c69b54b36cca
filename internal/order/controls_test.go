package order

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fluxwave/fluxwave/internal/order/model"
)

const week = 7 * 24 * time.Hour

func (w *world) control(c model.Controls) { w.Namespaces["shop"].Controls = c }

func approved(r *model.Release) { r.Approval = model.Approval{Hold: r.Hold.ID, By: "ada", At: epoch} }

func under(c model.Controls) trait { return func(r *model.Release) { r.Controls = c } }

// lifted was let go at the epoch.
func lifted(r *model.Release) { r.Lift = model.Lift{ID: "lift", At: epoch} }

func failedBefore(r *model.Release) { r.Released, r.LastFailed = false, true }

func TestAControlKeepsAChangeBack(t *testing.T) {
	nightly, hourly := windowEvery(24*time.Hour, time.Hour), windowEvery(time.Hour, time.Second)
	for want, c := range map[string]struct{ namespace, own model.Controls }{
		"needs approval (Namespace shop)":                          {namespace: model.Controls{NeedsApproval: true}},
		"needs approval":                                           {own: model.Controls{NeedsApproval: true}},
		"frozen (Namespace shop): holidays":                        {namespace: model.Controls{Frozen: true, FreezeReason: "holidays"}, own: model.Controls{Frozen: true, FrozenUntil: at(time.Hour)}},
		"frozen until 2026-01-01T14:00:00Z":                        {model.Controls{Frozen: true, FrozenUntil: at(time.Hour)}, model.Controls{Frozen: true, FrozenUntil: at(2 * time.Hour)}},
		"held by a control (Namespace shop) that can't be read: x": {namespace: model.Controls{Invalid: "x"}},
		`outside the window "24h0m0s 1h0m0s" (Namespace shop) until Fri 2026-01-02 00:00 UTC`: {model.Controls{Windows: nightly}, model.Controls{Windows: windowEvery(time.Minute, time.Hour)}},
		`outside the window "1h0m0s 1s" until Thu 2026-01-01 13:00 UTC`:                       {own: model.Controls{Windows: hourly}},
	} {
		w := newWorld()
		w.control(c.namespace)
		w.add("app", held, under(c.own))
		d := w.decide(time.Minute)
		assert.Empty(t, d.writes(), want)
		assert.Equal(t, "shop/app: "+want, d.of("app").Sentence())
	}
}

func TestAnApprovalNamesOneHold(t *testing.T) {
	w := newWorld()
	w.control(model.Controls{NeedsApproval: true})
	db := w.add("db", inWave(0), held)
	w.add("app", inWave(1), held, approved)
	assert.Equal(t, "shop/app waits for shop/db (wave 0): needs approval (Namespace shop)", w.decide(time.Minute).of("app").Sentence())

	approved(db)
	assert.Equal(t, []string{"lift db"}, w.decide(time.Minute).writes())
	db.Hold.ID = "later"
	assert.Empty(t, w.decide(time.Minute).writes())
}

func TestTheDecisionIsMadeAgainWhenAControlOpensOrCloses(t *testing.T) {
	w := newWorld()
	w.control(model.Controls{Windows: windowEvery(24*time.Hour, time.Hour), Frozen: true, FrozenUntil: at(24 * time.Hour)})
	w.add("app", held)
	assert.Equal(t, at(36*time.Hour), w.decide(time.Hour).of("app").Awaited[1].Until, "the first opening after the freeze")
	assert.Equal(t, at(24*time.Hour), w.decide(time.Hour).Next)
	assert.Equal(t, at(36*time.Hour), w.decide(25*time.Hour).Next)
	assert.Empty(t, w.decide(36*time.Hour-1).writes())

	open := w.decide(36*time.Hour + 30*time.Minute)
	assert.Equal(t, []string{"lift app"}, open.writes())
	assert.Equal(t, at(37*time.Hour), open.Next)
	assert.Empty(t, w.decide(37*time.Hour).writes())
}

func TestWindowsThatNeverMeetAreAFault(t *testing.T) {
	w := newWorld()
	w.control(model.Controls{Windows: windowEvery(24*time.Hour, time.Hour)})
	atNoon := &model.Windows{Text: "noon", All: []model.Window{{Schedule: noon{}, Length: time.Hour, Zone: time.UTC}}}
	w.add("app", held, under(model.Controls{Windows: atNoon}))
	d := w.decide(time.Minute)
	assert.True(t, d.of("app").Cause.Lasting())
	assert.Equal(t, []string{"app NoCommonWindow"}, d.findings())
}

type noon struct{}

func (noon) Next(t time.Time) time.Time {
	return every(24 * time.Hour).Next(t.Add(-12 * time.Hour)).Add(12 * time.Hour)
}

func TestWaitingForAControlIsSilentAndNotStuck(t *testing.T) {
	w := newWorld()
	w.Evidence = &model.Evidence{}
	w.add("db", inWave(0), held, under(model.Controls{NeedsApproval: true}))
	w.add("app", inWave(1), held)
	d := w.decide(week)
	assert.False(t, d.of("db").Stuck || d.of("app").Stuck)
	assert.Empty(t, d.writes())
	assert.Zero(t, d.NeededEvidence)
	assert.Zero(t, d.Next)

	db := w.Releases[0]
	db.Hold, db.Lift = nil, model.Lift{ID: "lift", At: at(week)}
	acting(db)
	assert.False(t, w.decide(week+time.Minute).of("app").Stuck)
	assert.True(t, w.decide(week+w.opts.StuckAfter).of("app").Stuck)
}

// waitsThatRunOut keep a release back until a timeout, by the reason of its Warning.
var waitsThatRunOut = map[string]func(*world, *model.Release){
	"KustomizationApplying": func(w *world, r *model.Release) {
		git := w.source(model.KindGitRepository, "git", nil)
		w.kustomization("root", git).Stage = model.StageApplying
		w.kustomization("apps", git).Parent, r.Kustomization = key("root"), key("apps")
	},
	"SourceBehind": func(w *world, r *model.Release) {
		r.Source = w.source(model.KindOCIRepository, "app", func(s *model.Source) { s.Serves = false }).Ref
	},
}

func TestAControlRunsDownNoTimeout(t *testing.T) {
	for name, open := range map[string]func(*world, *model.Release){
		"approval": func(w *world, r *model.Release) {
			w.control(model.Controls{NeedsApproval: true})
			r.Approval = model.Approval{Hold: r.Hold.ID, At: at(week)}
		},
		"freeze": func(w *world, _ *model.Release) { w.control(model.Controls{Frozen: true, FrozenUntil: at(week)}) },
		"thaw": func(w *world, _ *model.Release) {
			model.Observation{Now: at(week)}.Namespace(&model.Namespace{Controls: model.Controls{Frozen: true}}, w.Namespaces["shop"])
		},
		"window": func(w *world, _ *model.Release) {
			w.control(model.Controls{Windows: windowEvery(12*time.Hour, time.Hour)})
		},
		"slot": func(w *world, _ *model.Release) {
			w.control(model.Controls{MaxParallel: 1})
			w.add("other", lifted).Seen = at(week)
		},
	} {
		for reason, keepBack := range waitsThatRunOut {
			w := newWorld()
			app := w.add("app", held)
			open(w, app)
			keepBack(w, app)
			assert.Empty(t, w.decide(week+time.Minute).writes(), name, reason)
			assert.Equal(t, []string{"lift app despite " + reason}, w.decide(week+3*time.Minute).writes(), name, reason)
		}
	}
}

func TestAWindowThatIsShorterThanATimeoutLetsGoInItsSecondOpening(t *testing.T) {
	for reason, keepBack := range waitsThatRunOut {
		w := newWorld()
		w.control(model.Controls{Windows: windowEvery(time.Hour, time.Minute)})
		app := w.add("app", held)
		app.Hold.At, app.Hold.Seen = at(30*time.Minute), at(30*time.Minute)
		keepBack(w, app)
		assert.Empty(t, w.decide(time.Hour+59*time.Second).writes(), "the wait may yet end by itself")
		assert.Empty(t, w.decide(2*time.Hour+29*time.Second).writes(), reason)
		assert.Equal(t, []string{"lift app despite " + reason}, w.decide(2*time.Hour+30*time.Second).writes())
	}
}

func TestAWindowThatNeverClosesPutsOffNoTimeout(t *testing.T) {
	w := newWorld()
	w.control(model.Controls{Windows: windowEvery(time.Minute, 90*time.Second)})
	w.add("app", held).Source = w.source(model.KindOCIRepository, "app", func(s *model.Source) { s.Serves = false }).Ref
	assert.Equal(t, []string{"lift app despite SourceBehind"}, w.decide(3*time.Minute).writes())
}

func TestAFreshAttemptWaitsForTheEndOfAFreeze(t *testing.T) {
	w := newWorld()
	w.control(model.Controls{Frozen: true, FrozenUntil: at(time.Hour)})
	w.add("db", inWave(0)).ActedAt = epoch
	w.add("app", inWave(1), lifted, stalled)
	assert.Empty(t, w.decide(time.Minute).writes())
	assert.Equal(t, at(time.Hour), w.decide(time.Minute).Next)
	assert.Equal(t, []string{"retry app"}, w.decide(time.Hour).writes())
}

func TestWhoTakesASlot(t *testing.T) {
	for name, c := range map[string]struct {
		traits []trait
		takes  bool
	}{
		"under way":                         {[]trait{lifted, acting}, true},
		"soaking":                           {[]trait{lifted, func(r *model.Release) { r.Soak, r.ActedAt = time.Hour, epoch }}, true},
		"soaking, while Flux makes a pass":  {[]trait{lifted, func(r *model.Release) { r.Soak, r.ActedAt, r.Phase = time.Hour, epoch, model.PhaseActing }}, true},
		"failed":                            {[]trait{lifted, stalled}, true},
		"held during an action":             {[]trait{held, acting, under(model.Controls{Frozen: true})}, true},
		"failed, with a fix that is frozen": {[]trait{held, failedBefore, under(model.Controls{Frozen: true})}, true},
		"with unhealthy workloads":          {[]trait{lifted, func(r *model.Release) { r.Workloads = []model.Ref{{Kind: "Deployment"}} }}, true},
		"suspended during an action":        {[]trait{lifted, acting, func(r *model.Release) { r.Suspended = true }}, true},
		"deleted during an action":          {[]trait{lifted, acting, func(r *model.Release) { r.Deleting = true }}, true},
		"in a group of its own":             {[]trait{lifted, acting, func(r *model.Release) { r.Group = "own" }}, true},

		"current":                                 {[]trait{lifted}, false},
		"at its interval":                         {[]trait{lifted, func(r *model.Release) { r.Phase = model.PhaseActing }}, false},
		"in a pass after a soak":                  {[]trait{lifted, func(r *model.Release) { r.Soak, r.ActedAt, r.Phase = time.Second, epoch, model.PhaseActing }}, false},
		"optional and failed":                     {[]trait{lifted, stalled, optional}, false},
		"failed before any lift":                  {[]trait{stalled}, false},
		"kept waiting by Flux":                    {[]trait{lifted, waiting, after("missing")}, false},
		"suspended":                               {[]trait{lifted, stalled, func(r *model.Release) { r.Suspended = true }}, false},
		"suspended after an action was cut short": {[]trait{lifted, acting, func(r *model.Release) { r.Suspended, r.Observed = true, true }}, false},
		"held for another control":                {[]trait{held, under(model.Controls{Frozen: true})}, false},
	} {
		w := newWorld()
		w.control(model.Controls{MaxParallel: 1})
		w.add("other", c.traits...)
		w.add("app", held)
		assert.Equal(t, c.takes, w.decide(time.Minute).of("app").Cause.Reason == model.ReasonNoSlot, name)
	}
}

func TestTheSmallestLimitOfAGroupCounts(t *testing.T) {
	w := newWorld()
	w.Namespaces = map[string]*model.Namespace{
		"shop": {Enabled: true, Group: "all", Controls: model.Controls{MaxParallel: 3}},
		"web":  {Enabled: true, Group: "all", Controls: model.Controls{MaxParallel: 2}},
	}
	for _, name := range []string{"a", "b", "c"} {
		w.add(name, held)
	}
	d := w.decide(time.Minute)
	assert.Equal(t, []string{"lift a", "lift b"}, d.writes())
	assert.Equal(t, "shop/c: needs a slot (Namespace web): 2 at a time, taken by shop/a, shop/b", d.of("c").Sentence())
}

func TestALiftThatIsNotSeenYetKeepsItsSlot(t *testing.T) {
	w := newWorld()
	w.control(model.Controls{MaxParallel: 1})
	w.add("a", held)
	w.add("b", held)
	w.Lifting = map[model.Key]string{key("b"): "hold"}
	assert.Equal(t, []string{"lift b"}, w.decide(time.Minute).writes())
	w.Lifting[key("b")] = "earlier"
	assert.Equal(t, []string{"lift a"}, w.decide(time.Minute).writes())
}

func TestAFailureLendsItsSlotToWhatMayMendIt(t *testing.T) {
	w := newWorld()
	w.control(model.Controls{MaxParallel: 1})
	w.add("a", held)
	w.add("db", inWave(0), held)
	w.add("db2", inWave(0), held)
	w.add("web", inWave(1), held, failedBefore)
	d := w.decide(time.Minute)
	assert.Equal(t, []string{"lift db"}, d.writes())
	assert.Equal(t, "shop/a: needs a slot (Namespace shop): 1 at a time, taken by shop/web (failed)", d.of("a").Sentence())

	w.Releases = []*model.Release{w.Releases[0], w.Releases[3]}
	assert.Equal(t, []string{"lift web"}, w.decide(time.Minute).writes())
}

func TestAViewIsConfirmedAheadOnlyForASlotThatWillComeFree(t *testing.T) {
	for name, c := range map[string]struct {
		holder   trait
		confirms bool
	}{"under way": {acting, true}, "failed": {stalled, false}} {
		w := newWorld()
		w.Evidence = &model.Evidence{}
		w.control(model.Controls{MaxParallel: 1})
		w.add("other", lifted, c.holder)
		w.add("db", inWave(0), held)
		w.add("app", inWave(1), held)
		assert.Equal(t, c.confirms, len(w.decide(time.Minute).NeededEvidence.Unconfirmed) > 0, name)
	}
}

func TestOnlyARealUmbrellaTakesNoSlot(t *testing.T) {
	for name, tc := range map[string]struct {
		edit func(umbrella, child *model.Release)
		real bool
	}{
		"its inventory has the child":     {func(umbrella, child *model.Release) { umbrella.Renders = []model.Key{child.Key} }, true},
		"its action has just written one": {func(_, child *model.Release) { child.Hold.At = at(2 * time.Second) }, true},
		"only a label says so":            {func(_, _ *model.Release) {}, false},
	} {
		w := newWorld()
		w.control(model.Controls{MaxParallel: 1})
		umbrella := w.add("umbrella", acting, func(r *model.Release) { r.Lift = model.Lift{ID: "lift", At: at(time.Second)} })
		tc.edit(umbrella, w.add("child", childOf("umbrella"), held))
		assert.Equal(t, onlyIf(tc.real, "lift child"), w.decide(time.Minute).writes(), name)
	}
}

// In each case app was let go at the epoch, and its namespace is frozen a moment later.
func TestWhatWasLiftedAndNotBegunIsHeldAgain(t *testing.T) {
	for name, tc := range map[string]struct {
		edit trait
		held bool
	}{
		"queued in helm-controller": {func(*model.Release) {}, true},
		"kept waiting by Flux":      {func(r *model.Release) { waiting(r); after("missing")(r) }, true},
		"behind an earlier action":  {acting, true},
		"begun":                     {func(r *model.Release) { acting(r); r.AttemptedGeneration = r.Generation }, false},
		"skipped":                   {func(r *model.Release) { r.Lift.Ordinary = false }, false},
		"suspended":                 {func(r *model.Release) { r.Suspended = true }, false},
	} {
		w := newWorld()
		tc.edit(w.add("app", notBegun))
		assert.Empty(t, w.decide(time.Second).writes(), name)
		w.control(model.Controls{Frozen: true})
		assert.Equal(t, onlyIf(tc.held, "hold app"), w.decide(time.Second).writes(), name)
	}
}

func notBegun(r *model.Release) {
	r.Lift = model.Lift{ID: "lift", At: epoch, Ordinary: true}
	r.Generation, r.AttemptedGeneration, r.Phase, r.Observed, r.Ready = 4, 2, model.PhaseQueued, false, false
}

func TestAWindowsClosingHoldsAgainAndTheApprovalStays(t *testing.T) {
	w := newWorld()
	w.control(model.Controls{NeedsApproval: true, Windows: windowEvery(time.Hour, time.Minute)})
	app := w.add("app", held, approved, notBegun, func(r *model.Release) { r.Hold = nil })
	assert.Equal(t, at(time.Minute), w.decide(time.Second).Next)
	assert.Equal(t, []string{"hold app"}, w.decide(time.Minute).writes())

	app.Hold = &model.Hold{ID: "again", Again: true, At: at(time.Minute), Seen: at(time.Minute)}
	assert.Equal(t, []string{"lift app"}, w.decide(time.Hour).writes())
}

func TestAFailedSlotIsLentOnce(t *testing.T) {
	w := newWorld()
	w.control(model.Controls{MaxParallel: 1})
	first := w.add("db1", inWave(0), lifted, stalled)
	w.add("db2", inWave(0), held)
	w.add("web", inWave(1), lifted, stalled, func(r *model.Release) { r.NeverRetry = true })
	assert.Empty(t, w.decide(time.Minute).writes())

	held(first)
	failedBefore(first)
	assert.Equal(t, []string{"lift db1"}, w.decide(time.Minute).writes(), "its fix")
}

// In each case Helm didn't wait for the workloads of the release that had the one slot.
func TestUnhealthyWorkloadsKeepASlotWheneverTheOthersCame(t *testing.T) {
	for name, holder := range map[string]trait{
		"let go before they were held": func(r *model.Release) { r.Lift = model.Lift{ID: "lift", At: at(-time.Hour)} },
		"held again itself":            func(r *model.Release) { held(r); under(model.Controls{Frozen: true})(r) },
	} {
		w := newWorld()
		w.control(model.Controls{MaxParallel: 1})
		other := w.add("other", holder, func(r *model.Release) { r.Workloads = []model.Ref{{Kind: "Deployment"}} })
		w.add("app", held)
		unread := w.decide(time.Minute)
		assert.Empty(t, unread.writes(), name)
		assert.Equal(t, []*model.Release{other}, unread.Inspect, name)

		w.Health = map[model.Key]model.Health{other.Key: {Revision: 1}}
		assert.Empty(t, w.decide(time.Minute).writes(), name)
		w.Health[other.Key] = model.Health{Revision: 1, Healthy: true}
		assert.Equal(t, []string{"lift app"}, w.decide(time.Minute).writes(), name)
	}
}

func TestOfSeveralUnhealthyReleasesOneGetsTheChange(t *testing.T) {
	w := newWorld()
	w.control(model.Controls{MaxParallel: 1})
	w.Health = map[model.Key]model.Health{key("a"): {Revision: 1}, key("b"): {Revision: 1}}
	unhealthy := func(r *model.Release) { r.Workloads = []model.Ref{{Kind: "Deployment"}} }
	a := w.add("a", held, unhealthy)
	w.add("b", held, unhealthy)
	assert.Equal(t, []string{"lift a"}, w.decide(time.Minute).writes())

	a.Hold, a.Lift.ID, a.Phase, a.Observed, a.Ready = nil, "lift", model.PhaseReady, true, true
	assert.Empty(t, w.decide(time.Minute).writes())
}

func TestAChangeThatGotPastAControlIsTold(t *testing.T) {
	w := newWorld()
	w.add("app").Change = model.Change{BeganAt: epoch, Unheld: true}
	assert.Empty(t, w.decide(time.Second).findings())
	w.control(model.Controls{NeedsApproval: true})
	assert.Equal(t, []string{"app NotHeld"}, w.decide(time.Second).findings())
}

func TestBehindAFaultAHoldStaysStuckAsItsWindowOpens(t *testing.T) {
	w := newWorld()
	w.add("db", inWave(0), stalled)
	w.add("app", inWave(1), held, under(model.Controls{Windows: windowEvery(24*time.Hour, time.Hour)}))
	for _, offset := range []time.Duration{time.Hour, 12*time.Hour + time.Minute} {
		assert.True(t, w.decide(offset).of("app").Stuck, offset)
	}
}
