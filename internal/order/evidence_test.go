package order

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fluxwave/fluxwave/internal/order/model"
)

func (w *world) confirm(name string, offset time.Duration) {
	w.Evidence = &model.Evidence{Confirmed: map[model.Key]time.Time{key(name): at(offset)}}
}

func TestALiftNeedsAViewThatWasWholeOnceTheGroupHadSettled(t *testing.T) {
	w := newWorld()
	db := w.add("db", inWave(0), acting)
	w.chart(db, w.source(model.KindHelmRepository, "charts/all", nil), false)
	w.add("app", inWave(1), held)
	w.add("other/unrelated")
	w.confirm("app", time.Second-1)

	assert.Empty(t, w.decide(time.Second-1).NeededEvidence.Unconfirmed, "it is too early to ask")
	needed := w.decide(time.Second).NeededEvidence
	assert.Equal(t, []model.Key{key("app")}, needed.Unconfirmed, "it is asked for while db works")
	assert.Subset(t, needed.Scopes, []Scope{{model.KindHelmRelease, "shop"}, {model.KindHelmChart, "shop"}, {model.KindHelmRepository, "charts"}})
	assert.NotContains(t, needed.Scopes, Scope{model.KindHelmRelease, "other"})

	stalled(db)
	assert.Empty(t, w.decide(time.Hour).NeededEvidence.Unconfirmed, "behind a failure, the cluster is at rest")

	db.Status, db.Seen = model.Status{Phase: model.PhaseReady, Observed: true, Ready: true, Attempted: "1.0.0"}, at(time.Hour)
	assert.Equal(t, model.ReasonUnconfirmed, w.decide(2*time.Hour).of("app").Cause.Reason, "no timeout takes its place")
	w.confirm("app", time.Second)
	assert.Equal(t, []string{"lift app"}, w.decide(time.Hour).writes(), "the hand-off needs no other")
}

func TestAWaitThatEndsLaterNeedsALaterConfirmation(t *testing.T) {
	w := newWorld()
	git := w.source(model.KindGitRepository, "git", func(s *model.Source) { s.Revised = epoch })
	late := w.kustomization("late", git)
	w.add("db", inWave(0), ownedBy("late"))
	w.add("app", inWave(1), held)

	late.Seen = at(3 * time.Second)
	w.confirm("app", 2*time.Second)
	assert.Empty(t, w.decide(4*time.Second).writes(), "what it applied may be unseen")
	w.confirm("app", 3*time.Second)
	assert.Equal(t, []string{"lift app"}, w.decide(4*time.Second).writes())

	late.Stage = model.StageApplying
	assert.Empty(t, w.decide(time.Hour).writes(), "it may have ended while the watcher was paused")
	w.confirm("app", time.Hour)
	assert.Equal(t, []string{"lift app despite KustomizationApplying"}, w.decide(time.Hour).writes())
}

func TestValuesCountOnceTheyAreStored(t *testing.T) {
	w := newWorld()
	write := model.ValuesWrite{Ref: model.Ref{Kind: model.KindConfigMap, Key: key("values")}, Replaces: "7"}
	w.add("db", held).Hold.AwaitsValues = []model.ValuesWrite{write}
	w.confirm("db", time.Hour)

	waiting := w.decide(model.WriteTimeout - 1)
	assert.Equal(t, "shop/db: a write to ConfigMap shop/values has yet to be stored", waiting.of("db").Sentence())
	assert.Equal(t, []model.ValuesWrite{write}, waiting.NeededEvidence.Writes)
	assert.Equal(t, []string{"lift db"}, w.decide(model.WriteTimeout).writes(), "it was refused")

	w.Evidence.Stored = map[model.ValuesWrite]time.Time{write: at(3 * time.Second)}
	assert.Empty(t, w.decide(4*time.Second-1).writes(), "its writer may have more")
	assert.Equal(t, []string{"lift db"}, w.decide(4*time.Second).writes())
}

func TestTimeoutsCountFromTheFirstChange(t *testing.T) {
	w := newWorld()
	db := w.add("db", held)
	w.chart(db, w.source(model.KindHelmRepository, "charts", floating), true)
	db.Hold.FirstSeen = at(-w.opts.SettleTimeout)
	assert.Contains(t, w.decide(0).writes(), "lift db despite QuietPeriod")
}

func TestAKindThatMayNotBeReadIsAWarningOnWhatItAffects(t *testing.T) {
	w := newWorld()
	w.Unreadable = map[model.Kind]bool{model.KindKustomization: true}
	w.add("db", inWave(0), ownedBy("unseen"))
	w.add("app", inWave(1), held)
	w.add("other", held)
	assert.ElementsMatch(t, []string{"lift app despite Unreadable", "lift other"}, w.decide(time.Second).writes())
}

func TestARefusedLiftBlocksAndIsTriedAgain(t *testing.T) {
	w := newWorld()
	w.add("db", inWave(0), held)
	w.add("app", inWave(1), held)
	w.Refusals = map[model.Key]string{key("db"): "denied by\npolicy"}
	decision := w.decide(time.Second)
	assert.Equal(t, []string{"lift db"}, decision.writes())
	assert.True(t, decision.of("app").Cause.Lasting())
	assert.Equal(t, "denied by policy", decision.of("db").Cause.Quote(model.Group{Namespace: "shop"}))
}
