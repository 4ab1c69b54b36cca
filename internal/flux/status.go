package flux

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fluxcd/cli-utils/pkg/object"
	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxwave/fluxwave/internal/hold"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// Reasons that helm-controller's API has no constant for.
const (
	reasonSourceNotReady = "SourceNotReady"
	// reasonPendingRelease follows the unlock of an action that a restart cut short. The next begins at once.
	reasonPendingRelease = "PendingRelease"
)

// Workloads has the resource of each kind whose health a later wave waits for.
var Workloads = map[model.Kind]schema.GroupVersionResource{
	"Deployment":  {Group: "apps", Version: "v1", Resource: "deployments"},
	"StatefulSet": {Group: "apps", Version: "v1", Resource: "statefulsets"},
	"DaemonSet":   {Group: "apps", Version: "v1", Resource: "daemonsets"},
	"Job":         {Group: "batch", Version: "v1", Resource: "jobs"},
}

func status(hr *helmv2.HelmRelease) model.Status {
	conditions := hr.Status.Conditions
	ready, released := condition(conditions, meta.ReadyCondition), condition(conditions, helmv2.ReleasedCondition)
	handled := hold.Handled{Force: hr.Status.LastHandledForceAt, Reset: hr.Status.LastHandledResetAt}
	s := model.Status{
		Phase:               phase(hr, ready),
		Message:             ready.Message,
		Observed:            hr.Status.ObservedGeneration == hr.Generation,
		Ready:               ready.Status == metav1.ConditionTrue,
		Attempted:           cmp.Or(hr.Status.LastAttemptedRevisionDigest, hr.Status.LastAttemptedRevision),
		ActedAt:             released.LastTransitionTime.Time,
		ReadyAt:             ready.LastTransitionTime.Time,
		Request:             request(hr, hr.Status.LastHandledReconcileAt),
		ResetAt:             hold.ParseToken(hr.Annotations[helmv2.ResetRequestAnnotation]),
		ForceOrResetPending: len(UnhandledForceAndReset(hr.Annotations, handled)) > 0,
	}
	s.AttemptedGeneration, s.AttemptedValues = hr.Status.LastAttemptedGeneration, hr.Status.LastAttemptedConfigDigest
	if tested := condition(conditions, helmv2.TestSuccessCondition); hr.GetTest().Enable && tested.LastTransitionTime.After(s.ActedAt) {
		s.ActedAt = tested.LastTransitionTime.Time
	}
	for _, snapshot := range hr.Status.History {
		if snapshot != nil {
			s.Revision = max(s.Revision, snapshot.Version)
		}
	}

	failure, message := lastFailure(hr)
	s.Released, s.LastFailed = released.Status == metav1.ConditionTrue && failure == "", failure != ""
	s.LastFailure, s.LastError, s.Unanswered = failure, message, hold.IsUnanswered(message)
	stalled := condition(conditions, meta.StalledCondition)
	s.Stalled = stalled.Status == metav1.ConditionTrue
	if failure != "" && hr.Status.LastAttemptedGeneration == hr.Generation {
		// A pass that meets DependencyNotReady removes Stalled, but not the counts.
		remediation := hr.GetActiveRemediation()
		spent := remediation != nil && remediation.RetriesExhausted(hr) && s.Observed && s.Phase == model.PhaseWaiting
		s.Exhausted = s.Stalled || spent
		s.GaveUpAt = cmp.Or(stalled.LastTransitionTime.Time, s.ActedAt)
	}
	s.Retrying = !s.Ready && isRetrying(hr, released, failure)
	s.Attempt, s.Attempts = attempts(hr, s.Phase)
	switch {
	case s.Phase == model.PhaseFailed && !slices.Contains(helmReasons, ready.Reason):
		s.Failure = model.FailedBeforeHelm
	case s.Phase == model.PhaseFailed, s.Exhausted, s.Retrying && s.Phase == model.PhaseActing:
		s.Failure, s.Message = cmp.Or(failure, model.FailedUpgrade), cmp.Or(message, ready.Message)
	}
	s.MayAct, s.TimedOut = mayAct(hr, ready, s.Phase), s.Exhausted && timedOut(hr, failure)
	s.PassIsOutdated = s.Phase == model.PhaseActing && condition(conditions, meta.ReconcilingCondition).ObservedGeneration != hr.Generation
	s.Target = Target(hr)
	s.Settled = s.Released && !s.ForceOrResetPending && len(s.Moves) == 0 && isSettled(hr)
	if readRendered(hr, &s); s.TimedOut || s.Retrying || disablesWait(hr) {
		s.Workloads = s.Runs
	}
	return s
}

// helmReasons are the reasons of a Ready=False that follows a Helm action.
var helmReasons = []string{
	helmv2.InstallFailedReason, helmv2.UpgradeFailedReason, helmv2.TestFailedReason,
	helmv2.RollbackSucceededReason, helmv2.RollbackFailedReason, helmv2.UninstallSucceededReason, helmv2.UninstallFailedReason,
}

func phase(hr *helmv2.HelmRelease, ready metav1.Condition) model.Phase {
	observed := hr.Status.ObservedGeneration == hr.Generation
	// A condition's own generation can run ahead, so it may rule a report out, but not in.
	stale := ready.ObservedGeneration != hr.Generation
	switch {
	case ready.Reason == helmv2.DependencyNotReadyReason && hr.Spec.Suspend:
		return model.PhaseWaiting
	case (ready.Status == metav1.ConditionUnknown || ready.Reason == reasonPendingRelease) && inProgress(hr.Status.Conditions):
		return model.PhaseActing
	case ready.Status == metav1.ConditionTrue && inProgress(hr.Status.Conditions):
		return model.PhaseActing
	case ready.Status == metav1.ConditionTrue && observed:
		return model.PhaseReady
	case ready.Status != metav1.ConditionFalse, stale && !observed:
		return model.PhaseQueued
	case ready.Reason == helmv2.DependencyNotReadyReason:
		if metGate(ready) {
			return model.PhaseQueued // It has yet to see that the gate is gone.
		}
		return model.PhaseWaiting
	case ready.Reason == reasonSourceNotReady:
		return model.PhaseNoSource
	case ready.Reason == meta.HealthCheckCanceledReason,
		slices.Contains(helmReasons, ready.Reason) && hr.Status.LastAttemptedGeneration != hr.Generation:
		return model.PhaseQueued
	default:
		return model.PhaseFailed
	}
}

// lastFailure returns how the last Helm action failed, if it did. After a
// rollback Ready reports the rollback's success, and the error is in Released.
func lastFailure(hr *helmv2.HelmRelease) (model.Failure, string) {
	var failure model.Failure
	var message string
	released := condition(hr.Status.Conditions, helmv2.ReleasedCondition)
	tested := condition(hr.Status.Conditions, helmv2.TestSuccessCondition)
	switch {
	case released.Reason == helmv2.InstallFailedReason:
		failure, message = model.FailedInstall, released.Message
	case released.Status == metav1.ConditionFalse:
		failure, message = model.FailedUpgrade, released.Message
	case tested.Status == metav1.ConditionFalse && hr.GetTest().Enable && !hr.GetTest().IgnoreFailures:
		failure, message = model.FailedTests, tested.Message
	}
	switch remediated := condition(hr.Status.Conditions, helmv2.RemediatedCondition); remediated.Reason {
	case helmv2.RollbackSucceededReason:
		return model.RolledBack, cmp.Or(message, remediated.Message)
	case helmv2.UninstallSucceededReason:
		return model.Uninstalled, cmp.Or(message, remediated.Message)
	default:
		return failure, message
	}
}

// isRetrying goes by the count of failures, which a new change resets. A retry
// removes the condition of a failed test, and an unlock counts though nothing has failed.
func isRetrying(hr *helmv2.HelmRelease, released metav1.Condition, failure model.Failure) bool {
	return hr.Status.Failures > 0 && hr.Status.LastAttemptedGeneration == hr.Generation && released.Reason != reasonPendingRelease &&
		(failure != "" || hr.GetTest().Enable)
}

func attempts(hr *helmv2.HelmRelease, phase model.Phase) (attempt, of int) {
	remediation := hr.GetActiveRemediation()
	if remediation == nil || hr.Status.LastAttemptedGeneration != hr.Generation {
		return 0, 0
	}
	if attempt = int(remediation.GetFailureCount(hr)); attempt > 0 && phase == model.PhaseActing {
		attempt++
	}
	if of = remediation.GetRetries() + 1; attempt > of || hr.GetActiveRetry(false) != nil {
		of = 0
	}
	return attempt, of
}

// endsAPass has the reasons with which helm-controller gives up a pass before Helm acts.
var endsAPass = []string{
	helmv2.ArtifactFailedReason, reasonSourceNotReady,
	"ValuesError", "ChartMutateError", "RESTClientError", "ResourceManagerError", "FactoryError", "StateError", "ReconcileError",
}

// mayAct is true unless a release that isn't Ready is known to rest. Ready stays
// False through a remediation, and until a new pass gets to its first action.
func mayAct(hr *helmv2.HelmRelease, ready metav1.Condition, phase model.Phase) bool {
	reconciling := condition(hr.Status.Conditions, meta.ReconcilingCondition)
	switch {
	case phase == model.PhaseWaiting:
		return !namesADependency(hr, ready)
	case phase != model.PhaseFailed, reconciling.Status != metav1.ConditionTrue:
		return false
	case reconciling.Reason == meta.ProgressingWithRetryReason:
		return hr.GetActiveRetry(false) == nil && !awaitsRetryInterval(reconciling)
	case slices.Contains(helmReasons, ready.Reason):
		// A chart that doesn't render leaves the same conditions, but counts no failure.
		return hr.Status.InstallFailures+hr.Status.UpgradeFailures > 0
	default:
		return !slices.Contains(endsAPass, ready.Reason)
	}
}

// timedOut reports whether an install or upgrade failed after all its time, and was left in place.
func timedOut(hr *helmv2.HelmRelease, failure model.Failure) bool {
	timeout := hr.GetUpgrade().GetTimeout(hr.GetTimeout())
	if failure == model.FailedInstall {
		timeout = hr.GetInstall().GetTimeout(hr.GetTimeout())
	}
	took := hr.Status.LastAttemptedReleaseActionDuration
	remediated := condition(hr.Status.Conditions, helmv2.RemediatedCondition).Type != ""
	return (failure == model.FailedInstall || failure == model.FailedUpgrade) && !remediated && took != nil && took.Duration >= timeout.Duration
}

func disablesWait(hr *helmv2.HelmRelease) bool {
	if hr.Status.LastAttemptedReleaseAction == helmv2.ReleaseActionInstall {
		return hr.GetInstall().DisableWait
	}
	return hr.GetUpgrade().DisableWait
}

// readRendered reads the inventory. What is on a remote cluster can't be seen from here.
func readRendered(hr *helmv2.HelmRelease, s *model.Status) {
	if hr.Spec.KubeConfig != nil {
		return
	}
	if s.Namespaces = []string{hr.GetReleaseNamespace()}; hr.Status.Inventory == nil {
		return
	}
	for _, entry := range hr.Status.Inventory.Entries {
		id, err := object.ParseObjMetadata(entry.ID)
		ref := refFrom(hr, id.GroupKind.Kind, id.Namespace, id.Name)
		if id.Namespace != "" && !slices.Contains(s.Namespaces, id.Namespace) {
			s.Namespaces = append(s.Namespaces, id.Namespace)
		}
		switch resource, isWorkload := Workloads[ref.Kind]; {
		case err != nil:
		case isWorkload && resource.Group == id.GroupKind.Group:
			s.Runs = append(s.Runs, ref)
		case id.GroupKind == schema.GroupKind{Kind: string(model.KindVolume)}:
			s.Volumes = append(s.Volumes, ref)
		case holdsValues(id.GroupKind):
			s.Supplies = append(s.Supplies, ref)
		case isOrdered(id.GroupKind) && ref.Kind == model.KindHelmRelease:
			s.Renders = append(s.Renders, ref.Key)
		}
	}
}

// IsFailureOf reports whether a Warning of helm-controller's is about an attempt at the values that it last tried.
func IsFailureOf(event corev1.Event, r *model.Release) bool {
	return slices.Contains(helmReasons, event.Reason) && event.Annotations[helmv2.GroupVersion.Group+"/token"] == r.AttemptedValues &&
		!event.LastTimestamp.Time.Before(r.Lift.At.Truncate(time.Second))
}
