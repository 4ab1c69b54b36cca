package model

import "time"

// HealthCheck is what a Kustomization's running health check looks at.
type HealthCheck struct {
	// Objects leaves out those that have no health to wait for, such as a ConfigMap.
	Objects []Ref
	// Opaque is true if it also covers an object that fluxwave can't judge.
	Opaque bool
	// Custom has the kinds among Objects that `healthCheckExprs` judge.
	Custom  []Kind
	Timeout time.Duration
}

// CheckResult says that all which a health check covers was read from the API server, and found ready.
type CheckResult struct {
	// Version is the Kustomization's, since its inventory is stored a moment after the check begins.
	Version string
	At      time.Time
	// Waited is true if an earlier reading had found something that wasn't ready.
	Waited bool
}

// Cancelling is what is known of a kustomize-controller's feature gate CancelHealthCheckOnNewRevision.
// The zero value is nothing.
type Cancelling struct {
	On bool
	// OffUntil is how long it is taken to be off. Nothing shows that it was turned on, while the first request shows that it was turned off.
	OffUntil time.Time
}

// IsOff is false if it is unknown.
func (c Cancelling) IsOff(now time.Time) bool { return now.Before(c.OffUntil) }

// noteCheck follows a request that comes during a health check, and what becomes of that check.
func (at Observation) noteCheck(old, k *Kustomization) {
	k.hurried = old.hurried
	switch {
	case old.Stage != StageChecking:
	case !old.Asked.Equal(k.Asked):
		k.hurried, k.HurriedAt = delivered{old.Attempted, old.Generation}, at.Now
	case k.Stage == StageChecking:
		k.HurriedAt = old.HurriedAt
	case (k.Stage == StageReady || k.Stage == StageUnhealthy) && old.outlastsRequest(at.Now):
		k.Shows.OffUntil = at.Now.Add(TryCancelEvery)
	}
	k.Shows.On = k.Cancelled && !old.Cancelled
}

// outlastsRequest reports whether a check has gone on until its next look in spite of a request. One that ends
// sooner tells nothing: on a busy machine, the look that was under way can take longer than the request.
func (k *Kustomization) outlastsRequest(now time.Time) bool {
	return !k.HurriedAt.IsZero() && now.Sub(k.HurriedAt) >= CancelTime && k.NextLook(k.HurriedAt).Sub(now) < CancelTime
}

// NextLook is when the running health check first looks at its objects after a time.
func (k *Kustomization) NextLook(after time.Time) time.Time {
	return k.Seen.Add(after.Sub(k.Seen).Truncate(HealthPoll) + HealthPoll)
}

// IsAskedInCheck reports whether a request has come during the running health check. A request shows
// as answered only when its pass ends, so one from before the check may have brought this very pass.
func (k *Kustomization) IsAskedInCheck() bool {
	return k.Stage == StageChecking && k.Pending && !k.Asked.Before(k.Seen)
}

// WasHurried reports whether a request has come during a health check of its present revision and spec.
func (k *Kustomization) WasHurried() bool { return k.hurried == delivered{k.Attempted, k.Generation} }
