package flux

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/fluxcd/cli-utils/pkg/object"
	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxwave/fluxwave/internal/hold"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// Kustomization reads a Kustomization.
func Kustomization(ks *kustomizev1.Kustomization) *model.Kustomization {
	ready := condition(ks.Status.Conditions, meta.ReadyCondition)
	k := &model.Kustomization{
		Key:             keyOf(ks),
		UID:             string(ks.UID),
		Refused:         hold.ParseRefused(ready.Message),
		Unchanged:       isUnchanged(ks),
		Version:         ks.ResourceVersion,
		Generation:      ks.Generation,
		TargetNamespace: ks.Spec.TargetNamespace,
		Source:          refFrom(ks, ks.Spec.SourceRef.Kind, ks.Spec.SourceRef.Namespace, ks.Spec.SourceRef.Name),
		Parent:          KustomizationOf(ks.Labels),
		ResourceSet:     ResourceSetOf(ks.Labels),
		Remote:          ks.Spec.KubeConfig != nil,
		Suspended:       ks.Spec.Suspend,
		Skipped:         isSkipped(ks),
		Deleting:        ks.DeletionTimestamp != nil,
		Stage:           stage(ks, ready),
		Message:         ready.Message,
		NoArtifact:      ready.Reason == meta.ArtifactFailedReason,
		HasInventory:    ks.Status.Inventory != nil,
		Attempted:       ks.Status.LastAttemptedRevision,
		Applied:         ks.Status.LastAppliedRevision,
		Shard:           ks.Labels[shardLabel],
		Cancelled:       ready.Reason == meta.HealthCheckCanceledReason,
		PruneFailed:     ready.Reason == meta.PruneFailedReason,
		Request:         request(ks, ks.Status.LastHandledReconcileAt),
		Seen:            ready.LastTransitionTime.Time,
	}
	// The top-level generation advances only with Ready.
	k.Observed = ks.Status.ObservedGeneration == ks.Generation ||
		k.Stage != model.StageReady && k.Stage != model.StageWaiting && ready.ObservedGeneration == ks.Generation
	k.OptedOut, k.NeverRetry = hold.KustomizationSettings(ks.Labels, ks.Annotations)
	k.RequestInManifest = hold.InManifest(ks, meta.ReconcileRequestAnnotation)
	if latest := ks.Status.History.Latest(); latest != nil {
		k.Digest, k.DeliveredAt, k.Began = latest.Digest, latest.FirstReconciled.Time, beginning(latest)
		k.Built, k.Origin = latest.Metadata["revision"], latest.Metadata["originRevision"]
		if latest.LastReconciledStatus == meta.ReconciliationFailedReason {
			k.Outcome = model.StageFailed
		}
	}
	for _, pass := range ks.Status.History {
		if pass.LastReconciledStatus == meta.ReconciliationSucceededReason {
			k.PassedAt = model.Latest(k.PassedAt, beginning(&pass))
		}
	}
	if build := ks.Spec.PostBuild; build != nil {
		for _, from := range build.SubstituteFrom {
			k.Variables = append(k.Variables, refFrom(ks, from.Kind, "", from.Name))
		}
	}
	for _, dep := range ks.Spec.DependsOn {
		k.DependsOn = append(k.DependsOn, model.KustomizationDependency{Key: refFrom(ks, "", dep.Namespace, dep.Name).Key, ReadyExpr: dep.ReadyExpr})
	}
	ordered := readInventory(ks, k)
	switch {
	case k.Remote:
	case ks.Spec.Wait: // Flux then ignores `healthChecks`.
		k.Checks, k.Waits = ordered, true
	default:
		k.Checks, k.OtherChecks = named(ks)
		k.Unchecked = slices.DeleteFunc(ordered, func(ref model.Ref) bool { return slices.Contains(k.Checks, ref) })
	}
	if k.Stage == model.StageChecking && condition(ks.Status.Conditions, meta.HealthyCondition).Status == metav1.ConditionUnknown {
		k.Check = healthCheck(ks, k)
	}
	lean := *ks
	lean.ManagedFields = nil
	k.Object, _ = json.Marshal(&lean) // Without it, an expression is left to Flux.
	return k
}

// beginning is no later than when a pass began, since the time of its end is cut to a whole second.
func beginning(pass *meta.Snapshot) time.Time {
	return pass.LastReconciled.Add(-pass.LastReconciledDuration.Duration)
}

// isOrdered is false for kinds of the same name that aren't Flux's.
func isOrdered(kind schema.GroupKind) bool {
	return kind == helmv2.GroupVersion.WithKind(helmv2.HelmReleaseKind).GroupKind() ||
		kind == kustomizev1.GroupVersion.WithKind(kustomizev1.KustomizationKind).GroupKind()
}

// named lists the releases and Kustomizations in `healthChecks`, and the other objects there.
func named(ks *kustomizev1.Kustomization) (refs, others []model.Ref) {
	for _, check := range ks.Spec.HealthChecks {
		if check.APIVersion == "" && (check.Kind == helmv2.HelmReleaseKind || check.Kind == kustomizev1.KustomizationKind) ||
			isOrdered(schema.FromAPIVersionAndKind(check.APIVersion, check.Kind).GroupKind()) {
			refs = append(refs, refFrom(ks, check.Kind, check.Namespace, check.Name))
		} else {
			others = append(others, refFrom(ks, check.Kind, check.Namespace, check.Name))
		}
	}
	return refs, others
}

// readInventory notes what a Kustomization has applied here, and returns the releases and Kustomizations among that.
func readInventory(ks *kustomizev1.Kustomization, k *model.Kustomization) (ordered []model.Ref) {
	if ks.Status.Inventory == nil || k.Remote {
		return nil
	}
	for _, entry := range ks.Status.Inventory.Entries {
		id, err := object.ParseObjMetadata(entry.ID)
		if err != nil {
			continue
		}
		ref := refFrom(ks, id.GroupKind.Kind, id.Namespace, id.Name)
		if !slices.Contains(k.Namespaces, id.Namespace) {
			k.Namespaces = append(k.Namespaces, id.Namespace)
		}
		if id.GroupKind == (schema.GroupKind{Kind: string(model.KindNamespace)}) {
			ref, k.OwnNamespaces = model.NamespaceRef(id.Name), append(k.OwnNamespaces, id.Name)
		}
		if k.Deleting && prunesOnDeletion(ks) && (id.Namespace != "" || ref.Namespace == "") {
			k.Doomed = append(k.Doomed, ref)
		}
		if holdsValues(id.GroupKind) {
			k.Supplies = append(k.Supplies, ref)
		} else if isOrdered(id.GroupKind) {
			ordered = append(ordered, ref)
			k.HasReleases, k.HasChildren = k.HasReleases || ref.Kind == model.KindHelmRelease, k.HasChildren || ref.Kind == model.KindKustomization
			if ref.Kind == model.KindKustomization {
				k.Children = append(k.Children, ref.Key)
			}
		}
	}
	return ordered
}

func stage(ks *kustomizev1.Kustomization, ready metav1.Condition) model.Stage {
	switch {
	case ready.Status == metav1.ConditionTrue:
		return model.StageReady
	case ready.Status == metav1.ConditionUnknown && inProgress(ks.Status.Conditions):
		// Healthy=Unknown can outlive a cancelled check. During one, Reconciling
		// has the same message.
		healthy := condition(ks.Status.Conditions, meta.HealthyCondition)
		reconciling := condition(ks.Status.Conditions, meta.ReconcilingCondition)
		if healthy.Status == metav1.ConditionUnknown && healthy.Message == reconciling.Message || hasPassedChecks(healthy, reconciling) {
			return model.StageChecking
		}
		return model.StageApplying
	case ready.Status != metav1.ConditionFalse:
		return model.StageNew
	}
	switch ready.Reason {
	case meta.DependencyNotReadyReason:
		return model.StageWaiting
	case meta.HealthCheckCanceledReason:
		return model.StageNew
	case meta.HealthCheckFailedReason, meta.PruneFailedReason:
		return model.StageUnhealthy
	case meta.BuildFailedReason, meta.ReconciliationFailedReason:
		return model.StageFailed
	default:
		return model.StageBroken
	}
}
