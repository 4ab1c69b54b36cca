package model

import "time"

// Kustomization is a Flux Kustomization.
type Kustomization struct {
	Key
	UID        string
	Version    string
	Generation int64
	Source     Ref
	// Parent applied it, or ResourceSet did.
	Parent, ResourceSet Key
	TargetNamespace     string
	DependsOn           []KustomizationDependency
	// OtherKinds is true if `dependsOn` also names an object that is no Kustomization.
	OtherKinds bool
	// Checks lists the releases and Kustomizations that its health checks cover. It
	// comes from the Kustomization itself, since anyone can label a release as its.
	Checks []Ref
	// Unchecked lists the others that it applied.
	Unchecked []Ref
	// OtherChecks lists what else its `healthChecks` name, such as a Deployment of one of its releases.
	OtherChecks []Ref
	// Waits is true if its checks are those of `wait`, which leave out what Flux skips.
	Waits bool
	// Variables lists the ConfigMaps and Secrets in its `substituteFrom`.
	Variables []Ref
	// Shard names the kustomize-controller that it belongs to, if there are several.
	Shard string

	// Supplies lists the ConfigMaps and Secrets that it applied, and Namespaces where it applied anything.
	Supplies   []Ref
	Namespaces []string
	// HasReleases and HasChildren are true if it applied HelmReleases, or Kustomizations.
	HasReleases, HasChildren bool

	Remote, Suspended, Deleting bool
	OptedOut, NeverRetry        bool
	// Skipped is as [Release.Skipped].
	Skipped bool
	// RequestInManifest is true if its manifest sets `requestedAt`. A request of
	// ours would be drift, and undoing that would be another request.
	RequestInManifest bool
	// Object is all of it as JSON, since a `readyExpr` may read any field.
	Object []byte

	Stage Stage
	// Message is Flux's, on the stage.
	Message      string
	HasInventory bool
	// Observed is true if the stage is about the present spec.
	Observed           bool
	Attempted, Applied string
	// Digest is of the manifests that its last whole pass built. It is empty if Flux doesn't say.
	Digest string
	// NoArtifact is true if it is broken for want of its source's artifact, or of its path in that.
	NoArtifact, PruneFailed bool
	// Check is nil unless a health check is running, and Cancelled is true if Flux has just ended one for another pass.
	Check     *HealthCheck
	Cancelled bool
	Request

	// Refused outlasts Flux's retries of the same revision.
	Refused Refused
	// Built is the revision that Digest is from, and Origin the commit behind that.
	Built, Origin string
	// Unchanged is true if it has applied the attempted revision with the present spec before. Another pass only corrects drift.
	Unchanged bool
	// Doomed lists what its deletion prunes, once that is stored.
	Doomed []Ref
	// OwnNamespaces has the Namespaces that it applied, and Children the Kustomizations.
	OwnNamespaces []string
	Children      []Key

	// Seen is when its status last changed, and Began when its last pass began.
	Seen, Began time.Time
	// Outcome is how the last pass ended that got past its dependencies, and Ended when.
	Outcome Stage
	Ended   time.Time
	// endedWith is the revision of that pass.
	endedWith string
	// ChangedAt is when it last got a new spec, was Ready at a new revision or
	// recovered. A pass at its interval is none of those.
	ChangedAt time.Time
	// DeliveredAt is when it last applied a new revision or a new spec.
	DeliveredAt time.Time
	delivered   delivered
	// PassedAt is no later than when its last successful pass began, by Flux's clock.
	PassedAt time.Time
	// RebuiltAt is when it last applied manifests with another digest.
	RebuiltAt time.Time
	// HurriedAt is when a request was seen to come during the running check, and hurried what the last such check was of.
	HurriedAt time.Time
	hurried   delivered
	// Shows is what the change from the copy before tells of its controller. Mostly that is nothing.
	Shows Cancelling
}

type delivered struct {
	revision   string
	generation int64
}

// Ref names the Kustomization among objects of other kinds.
func (k *Kustomization) Ref() Ref { return Ref{KindKustomization, k.Key} }

// HasAttempted reports whether its stage is about its present spec and the source's revision,
// where that is known. One that polls for a dependency keeps the revision of its last attempt.
func (k *Kustomization) HasAttempted(source *Source) bool {
	return k.Observed && (source == nil || k.Attempted == source.Revision)
}

// AppliedAt is when it was seen to be done with the last revision or spec that it took up.
func (k *Kustomization) AppliedAt() time.Time {
	if k.delivered == (delivered{k.Attempted, k.Generation}) {
		return Earliest(k.DeliveredAt, k.Seen)
	}
	return k.Seen
}

// NewContentAt is when it last applied manifests that may differ from those before. The digest
// shows only after the health checks, and a pass whose checks are cancelled leaves none.
func (k *Kustomization) NewContentAt() time.Time {
	unfinished := k.Stage == StageChecking || k.WasHurried() && !k.Stage.hasApplied()
	if k.Digest == "" || unfinished && k.Attempted != k.Applied {
		return Latest(k.DeliveredAt, k.RebuiltAt)
	}
	return k.RebuiltAt
}

// IsApplyingNewRevision is false during a pass at its interval.
func (k *Kustomization) IsApplyingNewRevision() bool {
	return k.Stage == StageApplying && k.delivered.revision != k.Attempted
}

// FailedToApply is true from a pass that couldn't build or apply until the next that gets past its dependencies.
func (k *Kustomization) FailedToApply() bool {
	return k.Stage == StageFailed || k.Stage == StageBroken || k.Stage == StageWaiting && k.Outcome == StageFailed
}

// IsRetrying is true during a pass that follows a failed one, with no new revision, spec or request since.
// Such a pass may find a dependency at work, and wait for it.
func (k *Kustomization) IsRetrying(source *Source) bool {
	atWork := k.Stage == StageApplying || k.Stage == StageChecking || k.Stage == StageWaiting && k.FailedToApply() && !k.Asked.After(k.Ended)
	return atWork && k.Outcome.HasFailed() && !k.Pending && !k.ChangedAt.After(k.Ended) && source != nil && k.endedWith == source.Revision
}

// IsLeftBehind reports whether its last pass has ended at an older revision than the source's, and nothing but that revision will bring the next.
func (k *Kustomization) IsLeftBehind(source *Source) bool {
	ended := k.Stage == StageReady || k.Stage == StageFailed || k.Stage == StageUnhealthy
	return ended && k.Observed && !k.Pending && source != nil && source.Revision != "" && k.Attempted != source.Revision
}

// SourceHasArrived reports whether the source has an artifact that it didn't have when
// the Kustomization failed for want of one. That failure names no revision.
func (k *Kustomization) SourceHasArrived(source *Source) bool {
	return k.NoArtifact && source != nil && source.Revision != "" && source.Revised.After(k.Ended)
}

// KustomizationDependency is one of a Kustomization's `dependsOn` entries.
type KustomizationDependency struct {
	Key
	ReadyExpr string
}

// Entry is a position in a Kustomization's `dependsOn`.
type Entry struct {
	Kustomization Key
	Index         int
}

// ExprResult is what an entry's `readyExpr` comes to, and since when.
type ExprResult struct {
	Passes bool
	Since  time.Time
}

// Stage is how far kustomize-controller has come with a Kustomization.
type Stage uint8

const (
	// StageNew holds until the first pass, and after one that was cancelled.
	StageNew Stage = iota
	// StageWaiting holds while it polls for a dependency.
	StageWaiting
	// StageApplying holds while it builds and applies.
	StageApplying
	// StageChecking holds while it keeps a worker for its health checks.
	StageChecking
	// StageReady holds when it has applied, and its checks have passed.
	StageReady
	// StageUnhealthy holds when it has applied, but its checks or its pruning failed.
	StageUnhealthy
	// StageFailed holds when the attempted revision could not be applied.
	StageFailed
	// StageBroken holds when it fails before it gets to any revision.
	StageBroken
)

func (s Stage) hasApplied() bool { return s == StageChecking || s == StageReady || s == StageUnhealthy }

// HasFailed reports whether the pass ended in a failure.
func (s Stage) HasFailed() bool { return s == StageUnhealthy || s == StageFailed || s == StageBroken }
