package order

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fluxwave/fluxwave/internal/order/model"
)

// variablesScene has app held in wave 1. db's Kustomization, outside any enabled namespace, built at the
// epoch. A second later another applied the ConfigMap that it takes its variables from.
type variablesScene struct {
	*world
	git          *model.Source
	settings, db *model.Kustomization
}

func newVariablesScene() variablesScene {
	s := variablesScene{world: newWorld()}
	s.git = s.source(model.KindGitRepository, "git", nil)
	s.settings, s.db = s.kustomization("flux-system/settings", s.git), s.kustomization("flux-system/db", s.git)
	s.settings.Supplies, s.settings.Digest = []model.Ref{{Kind: model.KindConfigMap, Key: key("flux-system/versions")}}, "new"
	s.settings.Seen, s.settings.DeliveredAt, s.settings.RebuiltAt = at(time.Second), at(time.Second), at(time.Second)
	s.db.Variables, s.db.Began = s.settings.Supplies, epoch
	s.add("db", inWave(0), ownedBy("flux-system/db"))
	s.add("app", inWave(1), held)
	return s
}

func TestAKustomizationThatBuiltBeforeItsInputsChangedIsPending(t *testing.T) {
	asks, goes := []string{"retrigger db"}, []string{"lift app"}
	for name, tc := range map[string]struct {
		edit func(variablesScene)
		want []string
	}{
		"its variables":               {want: asks, edit: func(variablesScene) {}},
		"with the option off":         {want: asks, edit: func(s variablesScene) { s.opts.ManageKustomizations = false }},
		"it failed for want of them":  {want: asks, edit: func(s variablesScene) { s.db.Stage = model.StageFailed }},
		"it checks what it built":     {want: asks, edit: func(s variablesScene) { s.db.Stage = model.StageChecking }},
		"it has been asked":           {edit: func(s variablesScene) { s.db.Asked, s.db.Pending = at(time.Second), true }},
		"it has built since":          {want: goes, edit: func(s variablesScene) { s.db.Began = at(time.Second + 1) }},
		"the commit left them alone":  {want: goes, edit: func(s variablesScene) { s.settings.RebuiltAt = at(-time.Hour) }},
		"they have yet to be applied": {edit: func(s variablesScene) { s.settings.RebuiltAt, s.settings.Stage = at(-time.Hour), model.StageApplying }},
		"their digest is yet to be told": {want: asks, edit: func(s variablesScene) {
			s.settings.RebuiltAt, s.settings.Stage, s.settings.Applied = at(-time.Hour), model.StageChecking, "r0"
		}},
		"it was asked before that check": {want: asks, edit: func(s variablesScene) {
			s.db.Stage, s.db.Seen, s.db.Asked, s.db.Pending = model.StageChecking, at(2*time.Second), at(time.Second), true
		}},
		"it was asked during that check": {edit: func(s variablesScene) {
			s.db.Stage, s.db.Asked, s.db.Pending = model.StageChecking, at(time.Second), true
		}},
		"a chart renders them": {want: asks, edit: func(s variablesScene) {
			umbrella := s.add("flux-system/settings")
			umbrella.Supplies, umbrella.DeployedAt, s.settings.Supplies = s.settings.Supplies, at(time.Second), nil
		}},
		"its source's content, under one revision": {want: asks, edit: func(s variablesScene) {
			s.db.Variables, s.git.RepackedAt = nil, at(time.Second)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newVariablesScene()
			tc.edit(s)
			assert.Equal(t, tc.want, s.decide(2*time.Second).writes())
		})
	}
}

func TestACheckOfAnOutdatedBuildIsAskedToEndBeforeItsReleaseGoes(t *testing.T) {
	s := newVariablesScene()
	s.Releases = s.Releases[:1]
	held(s.Releases[0])
	s.db.Stage, s.db.Seen, s.db.Asked, s.db.Pending = model.StageChecking, at(2*time.Second), at(time.Millisecond), true
	assert.Equal(t, []string{"retrigger db"}, s.decide(3*time.Second).writes())
	s.db.Asked = at(3 * time.Second)
	assert.Equal(t, []string{"lift db"}, s.decide(4*time.Second).writes(), "the check goes on, and waits for the release")
}

func TestOldVariablesThatCantBeAskedForCostAWarning(t *testing.T) {
	s := newVariablesScene()
	s.db.OptedOut = true
	assert.Empty(t, s.decide(2*time.Second).writes())
	assert.Equal(t, []string{"lift app despite InputsChanged"}, s.decide(time.Minute).writes())
}

func TestOnlyAKustomizationThatWillBeAskedShowsItsOldVariables(t *testing.T) {
	s := newVariablesScene()
	s.Releases = s.Releases[:1]
	left := s.decide(2 * time.Second)
	assert.Empty(t, left.writes())
	assert.Equal(t, StateCurrent, left.Kustomizations[1].State)
	assert.Nil(t, left.Pending(s.db.Ref()))

	s.db.TargetNamespace = "shop"
	managed := s.decide(2 * time.Second)
	assert.Equal(t, []string{"retrigger db"}, managed.writes())
	assert.Equal(t, "Kustomization flux-system/db was built before its variables or its source's content changed", managed.Kustomizations[1].Sentence())
	assert.NotNil(t, managed.Pending(s.db.Ref()))
}

// In each case app is held in wave 1, and db's manifest comes by a source that is made from the repository "git".
func TestASourceThatIsMadeFromAnotherIsFollowedToItsEnd(t *testing.T) {
	for name, tc := range map[string]struct {
		kind model.Kind
		edit func(w *world, made, git *model.Source)
		want []string
	}{
		"up to date":                 {model.KindGitRepository, func(w *world, _, _ *model.Source) { w.Outdated = nil }, []string{"lift app"}},
		"an include is refreshed":    {model.KindGitRepository, func(*world, *model.Source, *model.Source) {}, []string{"refresh made"}},
		"a generator is waited for":  {model.KindArtifactGenerator, func(*world, *model.Source, *model.Source) {}, nil},
		"a suspended one is not":     {model.KindArtifactGenerator, func(_ *world, made, _ *model.Source) { made.Suspended = true }, []string{"lift app"}},
		"one that has failed blocks": {model.KindArtifactGenerator, func(_ *world, made, _ *model.Source) { made.Failed = true }, nil},
		"its input's manifest is due": {model.KindGitRepository, func(w *world, _, git *model.Source) {
			sources := w.kustomization("sources", w.source(model.KindGitRepository, "fleet", nil))
			w.Outdated, git.Kustomization, sources.Stage = nil, sources.Key, model.StageApplying
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			git := w.source(model.KindGitRepository, "git", func(s *model.Source) { s.Revised = epoch })
			made := w.source(tc.kind, "made", func(s *model.Source) {
				s.Inputs, s.Passive = []model.Input{{Ref: git.Ref}}, tc.kind == model.KindArtifactGenerator
			})
			source := made
			if made.Passive {
				source = w.source(model.KindExternalArtifact, "db", func(s *model.Source) { s.Inputs, s.Passive = []model.Input{{Ref: made.Ref}}, true })
			}
			w.Outdated = map[model.Ref]bool{made.Ref: true}
			w.kustomization("db", source)
			w.add("db", inWave(0), ownedBy("db"))
			w.add("app", inWave(1), held)
			tc.edit(w, made, git)
			decided := w.decide(time.Minute)
			assert.Equal(t, tc.want, decided.writes())
			assert.Equal(t, made.Failed, decided.of("app").Cause.Lasting())
		})
	}
}

func TestAChartThatAGeneratorMakesIsWaitedFor(t *testing.T) {
	w := newWorld()
	w.Watched[model.KindExternalArtifact] = true
	git := w.source(model.KindGitRepository, "git", func(s *model.Source) { s.Revised = epoch })
	generator := w.source(model.KindArtifactGenerator, "charts", func(s *model.Source) { s.Inputs, s.Passive = []model.Input{{Ref: git.Ref}}, true })
	w.add("db", inWave(0)).Source = w.source(model.KindExternalArtifact, "db", func(s *model.Source) { s.Inputs, s.Passive = []model.Input{{Ref: generator.Ref}}, true }).Ref
	w.add("app", inWave(1), held)
	w.Outdated = map[model.Ref]bool{generator.Ref: true}
	assert.Equal(t, "shop/app waits for shop/db (wave 0): ArtifactGenerator shop/charts has yet to catch up", w.decide(time.Minute).of("app").Sentence())
	generator.Failed = true
	assert.True(t, w.decide(time.Hour).of("app").Cause.Lasting())
}

func TestASecondBuildOfOneRevisionNeedsAViewThatIsConfirmedAfterIt(t *testing.T) {
	s := newVariablesScene()
	first := *s.db
	first.Seen = at(500 * time.Millisecond)
	model.Observation{Now: first.Seen, Initial: true}.Kustomization(nil, &first)
	applying := first
	applying.Stage = model.StageApplying
	model.Observation{Now: at(3 * time.Second)}.Kustomization(&first, &applying)
	model.Observation{Now: at(4 * time.Second)}.Kustomization(&applying, s.db)

	for confirmedAt, want := range map[time.Duration][]string{2 * time.Second: nil, 4 * time.Second: {"lift app"}} {
		s.Evidence = &model.Evidence{Confirmed: map[model.Key]time.Time{key("app"): at(confirmedAt)}}
		assert.Equal(t, want, s.decide(5*time.Second).writes(), "confirmed at %s", confirmedAt)
	}
}
