package order

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxwave/fluxwave/internal/order/model"
)

// refusedWorld has the Kustomization "first", which a control of shop has refused at r2 since the epoch, and "second" behind it. Both lie elsewhere.
func refusedWorld(c model.Controls) (w *world, first, second *model.Kustomization) {
	w = newWorld()
	w.control(c)
	w.Watched[model.KindRecord], w.Records = true, map[string]*model.Record{}
	git := w.source(model.KindGitRepository, "flux/git", func(s *model.Source) { s.Revision, s.Revised = "r2", epoch })
	first, second = w.kustomization("flux/first", git), w.kustomization("flux/second", git, "flux/first")
	first.UID, first.Namespaces, second.UID, second.Namespaces = "1", []string{"shop"}, "2", []string{"shop"}
	first.Stage, first.Outcome, first.Attempted, first.Built, first.Digest = model.StageFailed, model.StageFailed, "r2", "r2", "two"
	first.Refused = model.Refused{Since: epoch, Edits: []model.Edit{model.EditOf(model.VerbChange, model.Ref{Kind: "Deployment", Key: key("api")})}}
	second.Stage = model.StageWaiting
	return w, first, second
}

// record carries out the decision's edit of shop's record, and reports whether it had one.
func (w *world) record(offset time.Duration) (edited bool) {
	for _, write := range w.decide(offset).Writes {
		if write.Action != ActionRecord {
			continue
		}
		record := &model.Record{Version: "1", Waiting: write.Record.Waiting}
		if was := w.Records["shop"]; was != nil && len(write.Record.Ended) == 0 {
			record.Grants = was.Grants
		}
		if w.Records["shop"], edited = record, true; write.Record.Empty {
			delete(w.Records, "shop")
		}
	}
	return edited
}

func TestARefusalIsAWaitForItsControl(t *testing.T) {
	w, first, _ := refusedWorld(model.Controls{Frozen: true, FrozenUntil: at(week)})
	w.add("db", ownedBy("flux/first"))
	w.Namespaces["blog"] = &model.Namespace{Enabled: true}
	w.add("blog/app", held, after("shop/db"))
	require.True(t, w.record(time.Second))

	for _, stage := range []model.Stage{model.StageFailed, model.StageApplying} {
		first.Stage = stage // Flux tries again.
		d := w.decide(week - time.Hour)
		assert.Empty(t, d.writes())
		assert.Equal(t, at(week), d.Next)
		assert.Equal(t, []State{StateHeld, StateWaiting}, []State{d.Kustomizations[0].State, d.Kustomizations[1].State})
		assert.Equal(t, "Kustomization flux/first waits to change Deployment shop/api, for commit r2: frozen (Namespace shop) until 2026-01-08T12:00:00Z", d.Kustomizations[0].Sentence())
		assert.Contains(t, d.Kustomizations[1].Cause.Cure(), "`fluxwave skip ks/first -n shop`")
		assert.Equal(t, model.ReasonFrozen, d.of("blog/app").Cause.Reason)
		assert.False(t, d.of("blog/app").Stuck)
		w.Blocked = d.Blocked
	}

	first.Stage = model.StageFailed
	assert.Equal(t, []string{"retrigger first"}, w.decide(week).writes(), "and the successor's timeouts begin only now")
}

func TestAGrantLastsUntilItsCommitIsDeployed(t *testing.T) {
	w, first, second := refusedWorld(model.Controls{NeedsApproval: true})
	require.True(t, w.record(time.Second))
	shown := w.Records["shop"].Waiting[0].Pass

	// A bot's commit builds to the same manifests.
	w.Sources[first.Source].Revision, first.Attempted, first.Built = "r3", "r3", "r3"
	require.True(t, w.record(time.Minute))
	assert.Equal(t, []string{"r2"}, w.Records["shop"].Waiting[0].Earlier)

	grant := &model.Grant{ID: "g", Revision: "r3", Seen: []model.Pass{shown}, At: at(time.Hour)}
	w.Records["shop"].Grants = []*model.Grant{grant}
	assert.Equal(t, []string{"retrigger first"}, w.decide(time.Hour).writes())

	apply := func(k *model.Kustomization) {
		k.Stage, k.Attempted, k.Applied, k.Refused, k.Seen = model.StageReady, "r3", "r3", model.Refused{}, at(time.Hour)
	}
	apply(first)
	w.record(2 * time.Hour)
	require.Len(t, w.Records["shop"].Grants, 1, "the next level has yet to apply it")

	apply(second)
	db := w.add("db", held, ownedBy("flux/second"))
	db.From.Grant = "g"
	w.record(2 * time.Hour)
	require.Len(t, w.Records["shop"].Grants, 1, "its hold has yet to be lifted")
	assert.Equal(t, []string{"lift db"}, w.decide(2*time.Hour).writes())

	w.Releases = nil
	w.record(2 * time.Hour)
	assert.Empty(t, w.Records)
	assert.Empty(t, w.decide(2*time.Hour).writes())
}

func TestAChangeThatWasKeptBackWaitsForANewerCommit(t *testing.T) {
	for name, edit := range map[string]func(*model.Kustomization){
		"in a health check": func(k *model.Kustomization) { k.Stage = model.StageChecking },
		"queued":            func(*model.Kustomization) {},
		"failed":            func(k *model.Kustomization) { k.Stage, k.Attempted = model.StageFailed, "r2" },
	} {
		w := newWorld()
		w.control(model.Controls{Frozen: true, FrozenUntil: at(time.Hour)})
		k := w.kustomization("apps", w.source(model.KindGitRepository, "git", func(s *model.Source) { s.Revision, s.Revised = "r2", at(time.Minute) }))
		w.add("db", held, ownedBy("apps"))
		edit(k)
		assert.NotEqual(t, model.ReasonLifting, w.decide(week).of("db").Cause.Reason, name)

		k.Stage, k.Attempted = model.StageChecking, "r2"
		assert.Equal(t, []string{"lift db"}, w.decide(week).writes(), name)
	}
}

func TestOnlyAHoldWithTheDeployedChartMayBeIdle(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*model.Release, *model.Source)
		want bool
	}{
		"the same":           {func(*model.Release, *model.Source) {}, true},
		"another chart":      {func(_ *model.Release, s *model.Source) { s.Attempt = "2.0.0" }, false},
		"a chart on its way": {func(_ *model.Release, s *model.Source) { s.Spec = "earlier" }, false},
		"another spec":       {func(r *model.Release, _ *model.Source) { r.Hold.MayBeIdle = false }, false},
		"after a failure":    {func(r *model.Release, _ *model.Source) { r.Settled = false }, false},
	} {
		w := newWorld()
		w.control(model.Controls{Frozen: true})
		db := w.add("db", held)
		db.Settled, db.Hold.MayBeIdle = true, true
		c.edit(db, w.chart(db, w.source(model.KindHelmRepository, "charts", nil), false))
		assert.Equal(t, onlyIf(c.want, "idle db"), w.decide(time.Minute).writes(), name)
	}
}

func TestOnlyAReinstallNeedsADestructiveApproval(t *testing.T) {
	for want, edit := range map[string]func(*model.Release, *model.Source){
		"":                         func(*model.Release, *model.Source) {},
		"release name db -> other": func(r *model.Release, _ *model.Source) { r.Moves = []string{"release name db -> other"} },
		"chart name pg -> other":   func(_ *model.Release, s *model.Source) { s.ChartName = "other" },
	} {
		w := newWorld()
		w.control(model.Controls{ProtectsData: true})
		db := w.add("db", held)
		chart := w.chart(db, w.source(model.KindHelmRepository, "charts", nil), false)
		db.FixedChartName, chart.ChartName = "pg", "pg"
		edit(db, chart)
		d := w.decide(time.Minute)
		if assert.Equal(t, onlyIf(want == "", "lift db"), d.writes(), want); want != "" {
			assert.Equal(t, "shop/db: needs approval (Namespace shop), since Helm will uninstall it first: "+want, d.of("db").Sentence())
		}
	}
}

func TestADeletedKustomizationWaitsUnlessItsNamespaceWasDeletedByHand(t *testing.T) {
	w, first, second := refusedWorld(model.Controls{ProtectsData: true})
	first.Deleting, first.Doomed = true, []model.Ref{{Kind: model.KindVolume, Key: key("data")}}
	refusals := w.decide(time.Minute).Refusals
	require.Len(t, refusals, 1)
	assert.Equal(t, "Run `fluxwave approve ks/first -n shop`, or keep its objects with `flux suspend kustomization first -n flux`.", refusals[0].Closed[0].Cure())

	w.Namespaces["flux"] = &model.Namespace{Terminating: true, Kustomization: second.Key}
	assert.Len(t, w.decide(time.Minute).Refusals, 1, "a commit has pruned it")
	second.OwnNamespaces = []string{"flux"}
	assert.Empty(t, w.decide(time.Minute).Refusals)
}

func TestARefusedResourceSetIsAskedWhenTheControlOpens(t *testing.T) {
	w := newWorld()
	w.control(model.Controls{Frozen: true, FrozenUntil: at(time.Hour)})
	w.ResourceSets = []*model.ResourceSet{{
		Key: key("flux/apps"), UID: "1", Stage: model.StageFailed, Outcome: model.StageFailed, Observed: true,
		Refused: model.Refused{Since: epoch, Edits: []model.Edit{model.EditOf(model.VerbCreate, model.Ref{Kind: "Service", Key: key("api")})}},
	}}
	assert.Empty(t, w.decide(time.Minute).writes())
	assert.Equal(t, at(time.Hour), w.decide(time.Minute).Next)
	assert.Equal(t, []string{"retrigger apps"}, w.decide(time.Hour).writes())
}

func TestAGrantOutlastsAPassThatWasCutShort(t *testing.T) {
	w, first, second := refusedWorld(model.Controls{NeedsApproval: true})
	w.Records["shop"] = &model.Record{Version: "1", Grants: []*model.Grant{{ID: "g", Revision: "r2", At: epoch}}}
	first.Stage, first.Applied, first.Refused = model.StageReady, "r2", model.Refused{}
	// kustomize-controller was restarted as it began, and then met the other in a pass.
	second.Attempted = "r2"
	assert.False(t, w.record(time.Minute))
}

func TestAGrantEndsOnlyInAViewThatWouldShowItsHolds(t *testing.T) {
	w, first, second := refusedWorld(model.Controls{NeedsApproval: true})
	w.Records["shop"] = &model.Record{Version: "1", Grants: []*model.Grant{{ID: "g", Revision: "r2", At: epoch}}}
	for _, k := range []*model.Kustomization{first, second} {
		k.Stage, k.Attempted, k.Applied, k.Refused = model.StageReady, "r2", "r2", model.Refused{}
	}
	record := model.Key{Namespace: "shop"}
	w.Evidence = &model.Evidence{Confirmed: map[model.Key]time.Time{record: epoch}}
	assert.False(t, w.record(time.Minute))
	needed := w.decide(time.Minute).NeededEvidence
	assert.Equal(t, []model.Key{record}, needed.Unconfirmed)
	assert.Contains(t, needed.Scopes, Scope{model.KindHelmRelease, "shop"})

	w.Evidence.Confirmed[record] = at(time.Minute)
	assert.True(t, w.record(time.Minute))
}
