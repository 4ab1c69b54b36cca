package order

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fluxwave/fluxwave/internal/order/model"
)

// In each case Helm gave up waiting for db a minute before the epoch.
func TestAReleaseThatTimedOutGetsOneAttemptOnceItIsHealthy(t *testing.T) {
	for name, tc := range map[string]struct {
		edit    func(*model.Release, *model.Health)
		retried bool
	}{
		"seen to recover":        {retried: true, edit: func(_ *model.Release, h *model.Health) { h.Recovered, h.WrittenAt = true, time.Time{} }},
		"recovered unseen":       {retried: true, edit: func(*model.Release, *model.Health) {}},
		"still unhealthy":        {edit: func(_ *model.Release, h *model.Health) { h.Healthy = false }},
		"a hook timed out":       {edit: func(_ *model.Release, h *model.Health) { h.WrittenAt = at(-time.Hour) }},
		"another failure":        {edit: func(r *model.Release, _ *model.Health) { r.TimedOut = false }},
		"too long ago":           {edit: func(r *model.Release, _ *model.Health) { r.GaveUpAt = at(-model.RetriggerFor) }},
		"it has had its attempt": {edit: func(r *model.Release, _ *model.Health) { r.ResetAt = at(-2 * time.Minute) }},
		"never":                  {edit: func(r *model.Release, _ *model.Health) { r.NeverRetry = true }},
	} {
		w := newWorld()
		db, health := w.add("db", stalled), model.Health{Revision: 1, Healthy: true, WrittenAt: epoch}
		db.TimedOut, db.Workloads, db.Lift = true, []model.Ref{{Kind: "Deployment", Key: db.Key}}, model.Lift{ID: "lift", At: at(-time.Hour)}
		tc.edit(db, &health)
		w.Health = map[model.Key]model.Health{db.Key: health}
		assert.Equal(t, onlyIf(tc.retried, "retry db"), w.decide(0).writes(), name)
		assert.Empty(t, w.decide(model.RetriggerFor).Inspect, name)
	}
}

func TestAReleaseThatFailedForWantOfTheWebhookGetsAnAttempt(t *testing.T) {
	for name, tc := range map[string]struct {
		edit    func(*model.Release)
		retried bool
	}{
		"however long ago":       {retried: true, edit: func(*model.Release) {}},
		"Flux would retry later": {retried: true, edit: func(r *model.Release) { r.Exhausted, r.Stalled = false, false }},
		"Flux may be retrying":   {edit: func(r *model.Release) { r.MayAct = true }},
		"another failure":        {edit: func(r *model.Release) { r.Unanswered = false }},
		"so did its attempt":     {retried: true, edit: func(r *model.Release) { r.ResetAt = at(-2 * time.Minute) }},
		"that has yet to begin":  {edit: func(r *model.Release) { r.ResetAt, r.Pending = at(-2*time.Minute), true }},
		"never":                  {edit: func(r *model.Release) { r.NeverRetry = true }},
		"frozen":                 {edit: func(r *model.Release) { r.Controls.Frozen = true }},
	} {
		w := newWorld()
		db := w.add("db", stalled)
		db.Unanswered, db.Lift = true, model.Lift{ID: "lift", At: at(-time.Hour)}
		tc.edit(db)
		assert.Equal(t, onlyIf(tc.retried, "retry db"), w.decide(24*time.Hour).writes(), name)
	}
}

// A webhook may answer the dry run, and fail each of Helm's writes.
func TestAttemptsThatFailForWantOfTheWebhookComeEverMoreRarely(t *testing.T) {
	w := newWorld()
	db := w.add("db", stalled)
	db.Unanswered, db.Lift, db.ResetAt = true, model.Lift{ID: "lift", At: epoch}, at(time.Minute)
	for _, minutes := range []time.Duration{2, 4, 8, 16, 26, 36} {
		due := minutes * time.Minute
		early := w.decide(due - time.Second)
		assert.Empty(t, early.writes(), due)
		assert.Equal(t, at(due), early.Next)
		assert.Equal(t, []string{"retry db"}, w.decide(due).writes(), due)
		db.ResetAt = at(due)
	}
}

// Flux alone would try again after as long as the failure has lasted.
func TestRequestsAfterALiftComeMoreOftenThanFluxsOwnAttempts(t *testing.T) {
	w := newWorld()
	app := w.add("app")
	app.Phase, app.Failure, app.Lift = model.PhaseFailed, model.FailedBeforeHelm, model.Lift{ID: "lift", At: epoch}
	var last time.Duration
	for next := w.decide(0).Next; len(w.decide(next.Sub(epoch)).Writes) > 0; next = w.decide(last).Next {
		assert.LessOrEqual(t, next.Sub(epoch)-last, max(last/4, time.Second))
		last, app.Asked = next.Sub(epoch), next
	}
	assert.InDelta(t, model.FluxBackoffEnd, last, float64(model.MaxBackoff))

	app.Asked, app.MayAct = epoch, true
	assert.Empty(t, w.decide(time.Minute).writes(), "it could cancel an action")
}
