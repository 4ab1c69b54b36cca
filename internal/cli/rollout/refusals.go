package rollout

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/fluxwave/fluxwave/internal/events"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// refusals is what the watcher's Events say of lifts that the API server refuses.
// A policy may refuse the watcher alone, so a command can't try for itself.
type refusals struct {
	readAt time.Time
	// ofHold has each answer by the ID of its hold.
	ofHold map[string]string
}

// in returns the refusals of the holds that a snapshot has.
func (r *refusals) in(snapshot *model.Snapshot) map[model.Key]string {
	answers := map[model.Key]string{}
	for _, release := range snapshot.Releases {
		if release.Hold != nil && r.ofHold[release.Hold.ID] != "" {
			answers[release.Key] = r.ofHold[release.Hold.ID]
		}
	}
	return answers
}

// readRefusals looks up the lifts that are overdue, and reports whether it found a refusal.
func (o *Observer) readRefusals(ctx context.Context, v *View) (found bool) {
	if v.At.Sub(o.refusals.readAt) < overdue {
		return false
	}
	o.refusals.readAt = v.At
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	for _, r := range v.Decision.Results {
		if c := r.Cause; c == nil || c.Reason != model.ReasonLifting || c.Release != r.Key {
			continue
		}
		recorded, err := o.listEvents(ctx, r.Namespace, fields.Set{"involvedObject.kind": string(model.KindHelmRelease), "involvedObject.name": r.Name, "source": watcherName})
		if err != nil {
			return found // The note that the watcher seems to be down stays.
		}
		for _, event := range recorded {
			if answer := events.DataOf(&event).Refusal; answer != "" && !event.LastTimestamp.Time.Before(r.Hold.At.Truncate(time.Second)) {
				o.refusals.ofHold[r.Hold.ID], found = answer, true
			}
		}
	}
	return found
}
