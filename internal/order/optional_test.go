package order

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fluxwave/fluxwave/internal/order/model"
)

// levels has a Kustomization for each name, which depends on the one before, checks
// nothing, and applies a release of the same name.
func levels(names ...string) *world {
	w := newWorld()
	git := w.source(model.KindGitRepository, "git", nil)
	for i, name := range names {
		k := w.kustomization(name, git, names[max(i-1, 0):i]...)
		w.add(name, ownedBy(name))
		k.Checks, k.Unchecked, k.Waits = nil, k.Checks, false
	}
	return w
}

// letGo has Helm at work on a release since a time.
func letGo(r *model.Release, offset time.Duration) {
	acting(r)
	r.Hold, r.MarkedAt = nil, at(offset)
}

// In each case app is held, and Helm has been at work on db since the epoch.
func TestAReleaseThatNoHealthCheckCoversIsAnOptionalPredecessor(t *testing.T) {
	for name, edit := range map[string]func(w *world, db, app *model.Kustomization){
		"with no check": func(*world, *model.Kustomization, *model.Kustomization) {},
		"with a check of another's pods": func(_ *world, db, _ *model.Kustomization) {
			db.OtherChecks = []model.Ref{{Kind: "Deployment", Key: key("other")}}
		},
		"that Flux skips": func(w *world, db, _ *model.Kustomization) {
			db.Checks, db.Unchecked, db.Waits, w.Releases[0].Skipped = db.Unchecked, nil, true, true
		},
		"under a parent that doesn't wait": func(w *world, db, app *model.Kustomization) {
			infra := w.kustomization("infra", w.Sources[db.Source])
			db.Checks, db.Unchecked, db.Parent = db.Unchecked, nil, infra.Key
			infra.Unchecked, app.DependsOn[0].Key = []model.Ref{db.Ref()}, infra.Key
		},
		"where both depend on the root that applies them": func(w *world, db, app *model.Kustomization) {
			root := w.kustomization("root", w.Sources[db.Source])
			root.Unchecked = []model.Ref{db.Ref(), app.Ref()}
			for _, k := range []*model.Kustomization{db, app} {
				k.Parent, k.DependsOn = root.Key, append(k.DependsOn, model.KustomizationDependency{Key: root.Key})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := levels("db", "app")
			db := w.Releases[0]
			letGo(db, 0)
			held(w.Releases[1])
			edit(w, w.Kustomizations[0], w.Kustomizations[1])

			waiting := w.decide(model.DependencyPoll - 1)
			assert.Empty(t, waiting.writes())
			assert.Equal(t, "shop/app waits for shop/db: Flux is working on it", waiting.of("app").Sentence())
			assert.Equal(t, at(model.DependencyPoll), waiting.Next)
			assert.Equal(t, []model.Key{db.Key}, waiting.Inherited()[key("app")])
			assert.Equal(t, []string{"lift app"}, w.decide(model.DependencyPoll).writes(), "no later than under Flux alone")

			stalled(db)
			assert.Equal(t, []string{"lift app"}, w.decide(time.Second).writes())
			assert.Empty(t, w.decide(time.Second).findings())
		})
	}
}

func TestAnOptionalPredecessorIsWaitedForThroughHalfOfAShortWindow(t *testing.T) {
	w := levels("db", "app")
	db, app := w.Releases[0], w.Releases[1]
	held(app)
	app.Hold.At, app.Hold.Seen = at(30*time.Minute), at(30*time.Minute)
	app.Controls.Windows = windowEvery(time.Hour, 20*time.Second)

	letGo(db, time.Hour)
	assert.Empty(t, w.decide(time.Hour+19*time.Second).writes(), "the wait may yet end by itself")
	letGo(db, 2*time.Hour)
	assert.Empty(t, w.decide(2*time.Hour+9*time.Second).writes())
	assert.Equal(t, []string{"lift app"}, w.decide(2*time.Hour+10*time.Second).writes())
}

func TestAPassThatSucceededBesideAFailureShowsThatFluxSkipsTheRelease(t *testing.T) {
	w := levels("db", "app")
	db, k := w.Releases[0], w.Kustomizations[0]
	stalled(db)
	held(w.Releases[1])
	db.ReadyAt, k.Checks, k.Unchecked, k.Waits = at(-time.Minute), k.Unchecked, nil, true
	k.PassedAt = db.ReadyAt.Add(time.Second - 1)
	assert.Empty(t, w.decide(time.Second).writes(), "it may have passed just before")
	k.Ended = k.PassedAt
	assert.Equal(t, []string{"retrigger db"}, w.decide(time.Second).writes(), "another pass will tell")
	k.Asked = at(time.Second)
	assert.Empty(t, w.decide(2*time.Second).writes())
	k.PassedAt = db.ReadyAt.Add(time.Second)
	assert.Equal(t, []string{"lift app"}, w.decide(time.Second).writes())
}

func TestEachOptionalPredecessorGetsItsOwnThirtySeconds(t *testing.T) {
	w := levels("db", "api", "app")
	db, api, app := w.Releases[0], w.Releases[1], w.Releases[2]
	letGo(db, 0)
	held(api)
	held(app)
	assert.Equal(t, []string{"lift api"}, w.decide(30*time.Second).writes())

	letGo(api, 20*time.Second)
	assert.Empty(t, w.decide(50*time.Second-1).writes())
	assert.Equal(t, []string{"lift app"}, w.decide(50*time.Second).writes())

	letGo(api, 50*time.Second)
	assert.Equal(t, []string{"lift app"}, w.decide(time.Minute).writes(), "two levels took Flux a minute")
}

func TestAnOptionalPredecessorIsWaitedForWhileItsChartIsFetched(t *testing.T) {
	w := levels("db", "app")
	held(w.Releases[1])
	w.Releases[0].Source = w.source(model.KindOCIRepository, "db", func(s *model.Source) { s.Floats, s.Serves, s.Seen = true, false, epoch }).Ref
	assert.Empty(t, w.decide(model.DependencyPoll-1).writes())
	assert.Equal(t, []string{"lift app"}, w.decide(model.DependencyPoll).writes())
}

func TestAWaveWinsOverAnOptionalPredecessor(t *testing.T) {
	w := levels("db", "app")
	w.Releases[0].Wave, w.Releases[1].Wave = model.WaveOf(1), model.WaveOf(0)
	held(w.Releases[0])
	held(w.Releases[1])
	decided := w.decide(time.Second)
	assert.Equal(t, []string{"lift app"}, decided.writes())
	assert.Empty(t, decided.findings())
}

// db has a wave, so any Kustomization may bring it a predecessor. But later waits for app's check, and app for db.
func TestAnOptionalPredecessorDoesNotWaitForWhatWaitsForItsSuccessor(t *testing.T) {
	for checksApp, want := range map[bool][]string{true: {"lift db"}, false: nil} {
		w := levels("db", "app", "later")
		db, app, later := w.Releases[0], w.Kustomizations[1], w.Kustomizations[2]
		db.Wave, later.Namespaces = model.WaveOf(1), []string{"shop"}
		app.Stage, later.Stage, later.Attempted = model.StageChecking, model.StageWaiting, "r0"
		if checksApp {
			app.Checks, app.Unchecked = app.Unchecked, nil
		}
		held(db)
		held(w.Releases[1])
		assert.Equal(t, want, w.decide(2*time.Second).writes(), "app's check covers its release: %t", checksApp)
	}
}
