package order

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fluxwave/fluxwave/internal/order/model"
)

// commitScene has a commit that has reached app, in wave 1. "late" has yet to apply it, and waits for "slow".
type commitScene struct {
	*world
	git              *model.Source
	apps, slow, late *model.Kustomization
	app              *model.Release
}

func newCommitScene() commitScene {
	s := commitScene{world: newWorld()}
	s.git = s.source(model.KindGitRepository, "git", func(git *model.Source) { git.Revision, git.Revised = "r2", epoch })
	s.apps, s.slow, s.late = s.kustomization("apps", s.git), s.kustomization("slow", s.git), s.kustomization("late", s.git, "slow")
	s.apps.Attempted, s.slow.Attempted = "r2", "r2"
	s.apps.Stage, s.slow.Stage, s.late.Stage = model.StageChecking, model.StageChecking, model.StageWaiting
	s.app = s.add("app", inWave(1), ownedBy("apps"), held)
	return s
}

func (s commitScene) failLate() {
	s.late.DependsOn, s.late.Attempted, s.late.Stage = nil, "r2", model.StageFailed
}

func TestAKustomizationThatMayAddAPredecessor(t *testing.T) {
	goes, warns := []string{"lift app"}, []string{"lift app despite KustomizationFailed"}
	for name, tc := range map[string]struct {
		edit func(commitScene)
		want []string
	}{
		"has plain manifests in the group":   {edit: func(s commitScene) { s.late.Namespaces = []string{"shop"} }},
		"has them elsewhere":                 {edit: func(s commitScene) { s.late.Namespaces = []string{"other"} }},
		"applies Kustomizations":             {edit: func(s commitScene) { s.late.TargetNamespace, s.late.HasChildren = "other", true }},
		"is confined to another namespace":   {want: goes, edit: func(s commitScene) { s.late.TargetNamespace = "other" }},
		"has other groups' releases":         {want: goes, edit: func(s commitScene) { s.late.Namespaces, s.late.HasReleases = []string{"other"}, true }},
		"is on a remote cluster":             {want: goes, edit: func(s commitScene) { s.late.Remote = true }},
		"waits for the release":              {want: goes, edit: func(s commitScene) { s.late.DependsOn[0].Key = key("apps") }},
		"meets a release with no wave":       {want: goes, edit: func(s commitScene) { s.app.Wave = model.Wave{} }},
		"fails on a first install":           {want: warns, edit: func(s commitScene) { s.failLate(); s.late.HasInventory = false }},
		"fails, with manifests in the group": {want: warns, edit: func(s commitScene) { s.failLate(); s.late.Namespaces = []string{"shop"} }},
		"fails, with them elsewhere":         {want: goes, edit: func(s commitScene) { s.failLate(); s.late.Namespaces = []string{"other"} }},
		"can't apply until the release is mended": {want: goes, edit: func(s commitScene) {
			s.apps.Stage, s.late.DependsOn[0].Key, s.late.Namespaces = model.StageUnhealthy, key("apps"), []string{"shop"}
		}},
		"has a source that the commit moves to another tag": {edit: func(s commitScene) {
			pinned := s.source(model.KindGitRepository, "pinned", func(git *model.Source) { git.Observed, git.Kustomization = false, key("apps") })
			s.late.Source, s.late.DependsOn, s.late.Stage = pinned.Ref, nil, model.StageReady
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newCommitScene()
			tc.edit(s)
			assert.Equal(t, tc.want, s.decide(time.Minute).writes())
		})
	}
}

func TestAPossibleDelivererThatDeadlocksCostsNoWaitForAKnownDeliverer(t *testing.T) {
	s := newCommitScene()
	s.opts.ManageKustomizations = false // So that app doesn't inherit peer as a predecessor.
	s.add("peer", inWave(1), ownedBy("slow"), held)
	s.add("db", ownedBy("late"))
	after("db")(s.app)
	s.kustomization("last", s.git, "apps").Stage = model.StageWaiting
	assert.Equal(t, []string{"lift peer"}, s.decide(time.Minute).writes())
}

// late has db's values, and waits for app, which comes after db.
func TestADelivererIsPassedOnlyByWhatItWaitsFor(t *testing.T) {
	s := newCommitScene()
	db := s.add("db", inWave(0), func(r *model.Release) { r.Values = []model.Values{{Kind: model.KindConfigMap, Name: "db"}} })
	s.late.Supplies, s.late.DependsOn[0].Key = []model.Ref{db.ValuesRef(db.Values[0])}, key("apps")
	s.add("beside", after("db"), held)
	s.add("above", inWave(2), held)
	assert.Equal(t, []string{"lift app"}, s.decide(time.Minute).writes())

	s.app.Hold, s.app.Phase, s.app.Observed, s.app.Ready = nil, model.PhaseReady, true, true
	assert.Empty(t, s.decide(time.Minute).writes())
	s.apps.Stage, s.apps.Applied, s.late.Stage, s.late.Attempted, s.late.Applied = model.StageReady, "r2", model.StageReady, "r2", "r2"
	assert.ElementsMatch(t, []string{"lift beside", "lift above"}, s.decide(time.Minute).writes())
}

func TestWhateverDeliversAPartOfAPredecessorIsWaitedFor(t *testing.T) {
	values := model.Ref{Kind: model.KindSecret, Key: key("values")}
	usesValues := func(r *model.Release) { r.Values = []model.Values{{Kind: values.Kind, Name: values.Name}} }
	for name, deliver := range map[string]func(s commitScene, db *model.Release){
		"its values": func(s commitScene, db *model.Release) { usesValues(db); s.late.Supplies = []model.Ref{values} },
		"its source": func(s commitScene, db *model.Release) {
			db.Source = s.source(model.KindOCIRepository, "db", func(source *model.Source) { source.Kustomization = key("late") }).Ref
		},
		"its umbrella": func(s commitScene, db *model.Release) { db.Umbrella = s.add("other/umbrella", ownedBy("late")).Key },
		"the release that renders its values": func(s commitScene, db *model.Release) {
			usesValues(db)
			s.add("settings", ownedBy("late")).Supplies = []model.Ref{values}
		},
		"the release that renders its source": func(s commitScene, db *model.Release) {
			db.Source = s.source(model.KindOCIRepository, "db", func(source *model.Source) { source.Umbrella = s.add("sources", ownedBy("late")).Key }).Ref
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newCommitScene()
			s.app.Wave = model.Wave{}
			after("db")(s.app)
			deliver(s, s.add("db"))
			assert.Empty(t, s.decide(time.Minute).writes())
			s.failLate()
			blocked := s.decide(time.Hour)
			assert.Empty(t, blocked.writes())
			assert.True(t, blocked.of("app").Cause.Lasting())
			assert.Equal(t, s.late.Ref(), blocked.of("app").Cause.Object)
		})
	}
}

// In each case app is held in wave 1, and the Kustomization of db, in wave 0, doesn't build.
func TestAFailedDelivererBlocksAsAFailedPredecessorDoes(t *testing.T) {
	for name, tc := range map[string]struct {
		edit func(s commitScene, db *model.Release)
		want []string
	}{
		"a later wave":          {edit: func(commitScene, *model.Release) {}},
		"unless db is optional": {want: []string{"lift app despite KustomizationFailed"}, edit: func(_ commitScene, db *model.Release) { optional(db) }},
		"or is suspended":       {want: []string{"lift app"}, edit: func(_ commitScene, db *model.Release) { db.Suspended = true }},
		"or only app can mend it": {want: []string{"lift app despite KustomizationFailed"}, edit: func(s commitScene, db *model.Release) {
			db.Kustomization, db.Values, s.late.Checks = model.Key{}, []model.Values{{Kind: model.KindConfigMap, Name: "db"}}, nil
			s.late.Supplies, s.late.DependsOn = []model.Ref{db.ValuesRef(db.Values[0])}, []model.KustomizationDependency{{Key: key("apps")}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newCommitScene()
			s.failLate()
			s.late.Message = "no such file"
			tc.edit(s, s.add("db", inWave(0), ownedBy("late")))
			decided := s.decide(time.Hour)
			if assert.Equal(t, tc.want, decided.writes()); tc.want == nil {
				assert.Equal(t, "shop/app waits for shop/db (wave 0): Kustomization shop/late can't apply its source's revision: no such file", decided.of("app").Sentence())
			}
		})
	}
}

func TestADelivererBlocksUntilItIsMendedHoweverLongThatTakes(t *testing.T) {
	s := newCommitScene()
	s.add("db", inWave(0), ownedBy("late"))
	s.late.DependsOn = nil
	see := func(offset time.Duration, revision string, stage model.Stage) outcome {
		next := *s.Kustomizations[2]
		next.Attempted, next.Stage = revision, stage
		s.Kustomizations[2] = model.Observation{Now: at(offset)}.Kustomization(s.Kustomizations[2], &next)
		decided := s.decide(offset)
		s.Blocked = decided.Blocked
		return decided
	}
	assert.True(t, see(0, "r2", model.StageFailed).of("app").Cause.Lasting())
	assert.True(t, see(time.Hour, "r2", model.StageApplying).of("app").Cause.Lasting(), "at its interval")
	see(time.Hour+time.Second, "r2", model.StageFailed)

	s.git.Revision, s.git.Revised, s.apps.Attempted = "r3", at(2*time.Hour), "r3"
	assert.Equal(t, model.ReasonKustomizationApplying, see(2*time.Hour, "r3", model.StageApplying).of("app").Cause.Reason)
	assert.Empty(t, s.decide(2*time.Hour+s.opts.SettleTimeout-1).writes())
	assert.Equal(t, []string{"lift app despite KustomizationApplying"}, s.decide(2*time.Hour+s.opts.SettleTimeout).writes())
}

// In each case app is in wave 1, and an umbrella renders db in wave 0.
func TestAnUmbrellaIsWaitedForUntilItHasApplied(t *testing.T) {
	begun := func(r *model.Release) { acting(r); r.ActingAt = epoch }
	for name, tc := range map[string]struct {
		edit func(w *world, umbrella, db, app *model.Release)
		now  time.Duration
		want []string
	}{
		"held":   {now: time.Minute, want: []string{"lift umbrella"}, edit: func(_ *world, umbrella, _, _ *model.Release) { held(umbrella) }},
		"acting": {now: time.Minute, edit: func(_ *world, umbrella, _, _ *model.Release) { begun(umbrella) }},
		"acting for ever": {now: 2 * time.Minute, want: []string{"lift app despite UmbrellaPending"},
			edit: func(_ *world, umbrella, _, _ *model.Release) { begun(umbrella) }},
		"it has changed db, and only waits": {now: time.Minute, want: []string{"lift app"},
			edit: func(_ *world, umbrella, db, _ *model.Release) { begun(umbrella); db.WrittenAt = at(time.Second) }},
		"failed": {now: time.Hour, edit: func(_ *world, umbrella, _, _ *model.Release) { stalled(umbrella) }},
		"failed, perhaps for want of app": {now: time.Minute, want: []string{"lift app despite UmbrellaFailed"},
			edit: func(_ *world, umbrella, _, app *model.Release) { stalled(umbrella); app.Umbrella = umbrella.Key }},
		"it may be waiting for app, its child": {now: model.HealthPoll - 1,
			edit: func(_ *world, umbrella, _, app *model.Release) { begun(umbrella); app.Umbrella = umbrella.Key }},
		"and has had its time": {now: model.HealthPoll, want: []string{"lift app"},
			edit: func(_ *world, umbrella, _, app *model.Release) { begun(umbrella); app.Umbrella = umbrella.Key }},
		"an earlier action waits for app": {now: time.Second, want: []string{"lift app despite UmbrellaPending"},
			edit: func(_ *world, umbrella, _, app *model.Release) {
				begun(umbrella)
				app.Umbrella, umbrella.MarkedAt = umbrella.Key, at(1)
			}},
		"and did before the watcher started": {now: time.Second, want: []string{"lift app despite UmbrellaPending"},
			edit: func(_ *world, umbrella, _, app *model.Release) {
				begun(umbrella)
				app.Umbrella, umbrella.MarkedAt, umbrella.PassIsOutdated = umbrella.Key, epoch, true
			}},
		"it depends on app": {now: time.Minute, want: []string{"lift app"},
			edit: func(_ *world, umbrella, _, _ *model.Release) { held(umbrella); after("app")(umbrella) }},
		"it may add a predecessor": {now: time.Minute, edit: func(w *world, umbrella, db, app *model.Release) {
			git := w.source(model.KindGitRepository, "git", nil)
			begun(umbrella)
			db.Wave, app.Kustomization, umbrella.Kustomization = model.WaveOf(2), w.kustomization("apps", git).Key, key("apps")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			tc.edit(w, w.add("umbrella"), w.add("db", inWave(0), childOf("umbrella")), w.add("app", inWave(1), held))
			assert.Equal(t, tc.want, w.decide(tc.now).writes())
		})
	}
}

func TestAPassThatWasCutShortHasAppliedNothing(t *testing.T) {
	w := newWorld()
	git := w.source(model.KindGitRepository, "git", func(s *model.Source) { s.Revision = "r2" })
	first, second := w.kustomization("first", git), w.kustomization("second", git, "first")
	// kustomize-controller was restarted as it began the second, which then met the first in a pass.
	first.Stage, first.Attempted, first.Applied = model.StageApplying, "r2", "r2"
	second.Stage, second.Attempted = model.StageWaiting, "r2"
	w.add("db", ownedBy("second"))
	w.add("app", held, after("db"))
	assert.Equal(t, model.ReasonKustomizationWaiting, w.decide(time.Minute).of("app").Cause.Reason)
}

// Flux retries a failed Kustomization on a timer, and its dependency may just then be at its own interval.
func TestAFailedKustomizationBlocksWhileItsRetryWaitsForADependency(t *testing.T) {
	for _, dependency := range []model.Stage{model.StageApplying, model.StageReady} {
		w := newWorld()
		git := w.source(model.KindGitRepository, "git", nil)
		infra, db := w.kustomization("infra", git), w.kustomization("db", git)
		db.DependsOn = []model.KustomizationDependency{{Key: infra.Key}}
		failed := *db
		failed.Stage = model.StageFailed
		db.Stage, infra.Stage = model.StageWaiting, dependency
		model.Observation{Now: at(-time.Hour), Initial: true}.Kustomization(nil, &failed)
		model.Observation{Now: epoch}.Kustomization(&failed, db)
		w.add("db", inWave(0), ownedBy("db"))
		w.add("app", inWave(1), held)

		decided := w.decide(time.Hour)
		assert.Empty(t, decided.writes())
		assert.Equal(t, model.ReasonKustomizationFailed, decided.of("app").Cause.Reason)
		assert.NotNil(t, decided.Pending(db.Ref()), "it hasn't applied")
	}
}

func TestAFailureFromBeforeTheWatcherStartedIsNotTakenForAnApply(t *testing.T) {
	for recorded, want := range map[model.Stage][]string{model.StageFailed: nil, model.StageNew: {"lift app"}} {
		w := newWorld()
		git := w.source(model.KindGitRepository, "git", nil)
		infra, db := w.kustomization("infra", git), w.kustomization("db", git, "infra")
		infra.Stage, db.Stage, db.Applied, db.DeliveredAt, db.Outcome = model.StageChecking, model.StageWaiting, "r0", at(-time.Minute), recorded
		model.Observation{Now: epoch, Initial: true}.Kustomization(nil, db)
		w.opts.ManageKustomizations = false
		w.add("db", ownedBy("db"))
		w.add("app", after("db"), held)
		assert.Equal(t, want, w.decide(time.Minute).writes())
	}
}
