package model

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Status is what helm-controller reports on a release.
type Status struct {
	Phase   Phase
	Failure Failure
	// Message is Flux's, on the phase or the failure.
	Message string
	// Observed is true if the top-level observedGeneration is the generation.
	Observed bool
	// Ready is the condition as it stands, whichever generation it is about.
	Ready bool
	// Released is true if the last Helm action succeeded, and LastFailed if there was one and it didn't.
	Released, LastFailed bool
	// LastFailure and LastError say how that action failed. They outlast a hold, which takes the place of Message.
	LastFailure Failure
	LastError   string
	// Unanswered is true if that action failed because the webhook was down, or not ready for one of its writes.
	Unanswered bool
	// Exhausted is true if Flux is out of retries for this generation. Stalled is
	// the condition, which also follows a bad CEL expression or a refused reference.
	Exhausted, Stalled bool
	// Retrying is true from a Helm action's failure until the release is Ready, or changes.
	Retrying bool
	// Attempt counts those at the present change, the running one too. Attempts is
	// how many Flux will make. Either is zero where Flux doesn't count.
	Attempt, Attempts int
	// Attempted is the source's revision that it last tried, at AttemptedGeneration.
	Attempted           string
	AttemptedGeneration int64
	// AttemptedValues is the digest of the values that it last tried.
	AttemptedValues string
	// Revision is Helm's.
	Revision int
	// Workloads lists what Helm didn't wait for because of `disableWait`, what it may have waited
	// for in vain, or what soaks. TimedOut is true if it gave up on them, and left them in place.
	Workloads []Ref
	TimedOut  bool
	// Runs lists all the workloads that its chart rendered, and Supplies the ConfigMaps and Secrets.
	Runs, Supplies []Ref
	// Volumes lists the PersistentVolumeClaims that its chart rendered.
	Volumes []Ref
	Target
	// Settled is true if the last Helm action succeeded, and nothing but a new chart or new values would lead to another.
	Settled bool
	// Renders lists the releases that its chart rendered.
	Renders []Key
	// Namespaces lists where its chart has put anything, and its target namespace. It is empty for a remote cluster.
	Namespaces []string
	// PassIsOutdated is true if the pass under way is known to have begun at an earlier generation.
	PassIsOutdated bool
	// MayAct is true if a Helm action may be under way, though the phase doesn't say so.
	MayAct bool

	// ActedAt is when the last Helm action ended, ReadyAt when Ready last
	// changed, and GaveUpAt when Flux gave up. Each is cut to a whole second.
	ActedAt, ReadyAt, GaveUpAt time.Time
	Request
	// ResetAt is the time in the last `resetAt`.
	ResetAt time.Time
	// ForceOrResetPending is true while a user's `forceAt` or `resetAt` is unhandled.
	ForceOrResetPending bool
}

// Target is how a release's spec differs from what was deployed, in the ways that make Helm uninstall it first.
type Target struct {
	// Moves describes each change of its name or namespaces. FixedChartName is the deployed chart's, unless that may change in place.
	Moves          []string
	FixedChartName string
}

// Reinstalls says why it would be uninstalled before it gets a chart of this name. An empty name is unknown.
func (t Target) Reinstalls(chartName string) []string {
	if chartName == "" || t.FixedChartName == "" || chartName == t.FixedChartName {
		return t.Moves
	}
	return append(slices.Clip(t.Moves), "chart name "+t.FixedChartName+" -> "+chartName)
}

// HasAttempted takes a [Source.Attempt]. Flux notes the version in Chart.yaml,
// and a mirror may have tagged that with or without its "v".
func (s *Status) HasAttempted(attempt string) bool {
	return strings.TrimPrefix(s.Attempted, "v") == strings.TrimPrefix(attempt, "v")
}

// Passes is Flux's own test of a dependency.
func (s *Status) Passes() bool { return s.Observed && s.Ready }

// Tries says how far Flux has come with a failure.
func (s *Status) Tries() string {
	gaveUp := s.Exhausted || s.Stalled
	switch {
	case gaveUp && s.Attempt > 1:
		return fmt.Sprintf("Flux has given up after %d attempts", s.Attempt)
	case gaveUp:
		return "Flux has given up"
	case s.Attempt == 0:
		return "Flux keeps trying"
	}
	attempt := fmt.Sprintf("attempt %d", s.Attempt)
	if s.Attempts > 0 {
		attempt += fmt.Sprintf(" of %d", s.Attempts)
	}
	if s.Phase == PhaseActing {
		return attempt + " is running"
	}
	return attempt + " has failed"
}

// Phase is how far helm-controller has come with the present generation.
type Phase uint8

const (
	// PhaseQueued holds until helm-controller reports on this generation.
	PhaseQueued Phase = iota
	// PhaseWaiting holds while it polls for a dependency.
	PhaseWaiting
	// PhaseNoSource holds while the source has nothing to serve.
	PhaseNoSource
	// PhaseActing holds while it works on the release.
	PhaseActing
	// PhaseFailed holds when it has tried and failed, though it may try again.
	PhaseFailed
	// PhaseReady holds when it has succeeded and has nothing under way.
	PhaseReady
)

// Failure is what went wrong with a release.
type Failure string

// The failures, in the words that a cause uses.
const (
	FailedBeforeHelm Failure = "failed before Helm could act"
	FailedInstall    Failure = "install failed"
	FailedUpgrade    Failure = "upgrade failed"
	FailedTests      Failure = "Helm tests failed"
	RolledBack       Failure = "upgrade failed and was rolled back"
	Uninstalled      Failure = "failed and was uninstalled"
)

// Health is the verdict on the workloads of one Helm revision.
type Health struct {
	Revision int
	Healthy  bool
	// Failed is true if Kubernetes has given up on the workload.
	Failed bool
	// Recovered is true if they were seen unhealthy before they turned healthy.
	Recovered bool
	// Workload is the first that isn't healthy, and Message says why.
	Workload Ref
	Message  string
	// At is since when they were seen healthy, and WrittenAt when one was last written to, by the API server's clock.
	At, WrittenAt time.Time
}
