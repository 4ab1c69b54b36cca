package plane

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/internal/hold"
)

// Reconcile asks Flux for a pass, as a Receiver does. It sets `requestedAt`, and
// any other keys, to one new token.
func (p *Plane) Reconcile(ctx context.Context, obj client.Object, keys ...string) (token string, err error) {
	token = hold.Token(time.Now())
	annotations := map[string]string{meta.ReconcileRequestAnnotation: token}
	for _, key := range keys {
		annotations[key] = token
	}
	encoded, err := json.Marshal(annotations)
	if err != nil {
		return "", err
	}
	return token, p.Client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"annotations": %s}}`, encoded)))
}

// Conditioned is a source or a Kustomization.
type Conditioned interface {
	client.Object
	GetConditions() []metav1.Condition
}

// IsReady reports whether the stored object is Ready at its generation.
func (p *Plane) IsReady(ctx context.Context, obj Conditioned) (bool, error) {
	stored := obj.DeepCopyObject().(Conditioned)
	if err := p.Client.Get(ctx, client.ObjectKeyFromObject(obj), stored); err != nil {
		return false, err
	}
	ready := apimeta.FindStatusCondition(stored.GetConditions(), meta.ReadyCondition)
	return ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == stored.GetGeneration(), nil
}
