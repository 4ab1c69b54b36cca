package order

import (
	"cmp"
	"slices"
	"time"

	"github.com/fluxwave/fluxwave/internal/order/control"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// Options are the watcher's flags that bear on the decision.
type Options struct {
	// QuietPeriod is how long no release may be newly held before one is let go.
	QuietPeriod time.Duration
	// SettleTimeout caps the wait for quiet and for Kustomizations.
	SettleTimeout time.Duration
	// SourceTimeout caps the wait for sources.
	SourceTimeout time.Duration
	// StuckAfter is the age at which a hold is reported as stuck.
	StuckAfter time.Duration
	// NoCrossNamespaceRefs keeps a release from refreshing others' sources.
	NoCrossNamespaceRefs bool
	// ManageKustomizations turns on waking them, the order that releases inherit
	// from them, and `fluxwave.dev/after`.
	ManageKustomizations bool
}

// DefaultOptions returns the flags' defaults.
func DefaultOptions() Options {
	return Options{
		QuietPeriod:   time.Second,
		SettleTimeout: 2 * time.Minute,
		SourceTimeout: 2 * time.Minute,
		StuckAfter:    10 * time.Minute,

		ManageKustomizations: true,
	}
}

// Decision is all that follows from a snapshot.
type Decision struct {
	// Results has one entry for each release, in the snapshot's order.
	Results []Result
	// Kustomizations likewise has one for each, unless managing them is off.
	Kustomizations []KustomizationResult
	// Refusals has each pass that the webhook has refused, once for each namespace.
	Refusals []control.Refusal
	Writes   []Write
	Findings []model.Finding
	// OutOfOrder has the recent upgrades in observed namespaces that began too early.
	OutOfOrder []model.Finding
	// Inspect lists the releases whose workloads are waited for.
	Inspect []*model.Release
	// ReadChecks lists the Kustomizations whose health checks could be ended, if all that they cover is found ready.
	ReadChecks     []*model.Kustomization
	NeededEvidence NeededEvidence
	// Blocked is for the next snapshot. A timeout doesn't run while a fault keeps a release back.
	Blocked map[model.Key]model.Blockage
	// Next is when time alone will change the decision. Zero means never.
	Next time.Time

	// pass answers what only the commands ask, and asIf is the same with the observed namespaces enabled.
	pass, asIf *pass
}

// Sorted returns the results by group, in the order of a rollout.
func (d *Decision) Sorted() []Result {
	return slices.SortedFunc(slices.Values(d.Results), func(a, b Result) int {
		return cmp.Or(
			cmp.Compare(a.Group.String(), b.Group.String()),
			cmp.Compare(a.Step, b.Step),
			cmp.Compare(a.Wave.Number, b.Wave.Number),
			a.Compare(b.Key))
	})
}

// Write is one request to make of the API server.
type Write struct {
	Object model.Ref
	// Version is the object's resourceVersion in the snapshot.
	Version string
	Action  Action
	// ID names the hold to lift, or the lift to repair.
	ID    string
	Edges []model.Key
	// Token is the time to put in `requestedAt`.
	Token time.Time
	// ClearAt is when a lifted release's last predecessor was seen current, or a
	// woken Kustomization's last dependency to pass.
	ClearAt time.Time
	// OrderWarning says why a lift may be out of order.
	OrderWarning *model.Finding
	// Record is the edit of an [ActionRecord].
	Record *model.RecordEdit
	// RetryReason is that of an [ActionRetry].
	RetryReason RetryReason
}

// RetryReason is why a fresh attempt may succeed.
type RetryReason string

// The reasons, in the words of the Event.
const (
	PredecessorDeployed RetryReason = "a predecessor has deployed something new"
	WorkloadsHealed     RetryReason = "its workloads have turned healthy"
	WebhookAnswers      RetryReason = "it failed for want of the webhook, which now answers"
)

// Action is what a write does.
type Action string

const (
	// ActionLift drops the gate.
	ActionLift Action = "lift"
	// ActionLiftIfIdle drops it in spite of a control, if the webhook finds that Helm would do nothing. Mostly it won't, so it is tried once.
	ActionLiftIfIdle Action = "idle"
	// ActionRecord brings a namespace's record up to date.
	ActionRecord Action = "record"
	// ActionHold puts the gate back before Helm begins, since a control has closed.
	ActionHold Action = "hold"
	// ActionRepair replaces the edges of a release that a stale one blocks, and gives back entries that it was let past.
	ActionRepair Action = "repair"
	// ActionLeave strips the marks from a release that is no longer managed.
	ActionLeave Action = "leave"
	// ActionRetrigger wakes a release or a Kustomization.
	ActionRetrigger Action = "retrigger"
	// ActionRetry gives a release that has failed a fresh attempt, once the webhook answers.
	ActionRetry Action = "retry"
	// ActionRefresh asks a source to look upstream.
	ActionRefresh Action = "refresh"
)
