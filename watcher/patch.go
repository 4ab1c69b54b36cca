package watcher

import (
	"context"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/fluxwave/fluxwave/internal/flux"
	"github.com/fluxwave/fluxwave/internal/hold"
	"github.com/fluxwave/fluxwave/internal/order"
)

// patchFunc makes a write, and returns the object's metadata as stored.
type patchFunc func(context.Context, order.Write) (*metav1.PartialObjectMetadata, error)

func patcher(client metadata.Interface) patchFunc {
	return func(ctx context.Context, w order.Write) (*metav1.PartialObjectMetadata, error) {
		// A write to a release that isn't held has a precondition: a Helm action
		// may have begun since the snapshot, and the write could cancel it.
		precondition := w.Version
		annotations := map[string]string{meta.ReconcileRequestAnnotation: hold.Token(w.Token)}
		switch w.Action {
		case order.ActionLift:
			return hold.Send(ctx, client, w.Object.Key, "", hold.Lift(w.ID, w.Edges))
		case order.ActionLiftIfIdle:
			return hold.Send(ctx, client, w.Object.Key, "", hold.LiftIfIdle(w.ID))
		case order.ActionRecord:
			return hold.EditRecord(ctx, client, w.Object.Namespace, w.Version, *w.Record)
		case order.ActionHold:
			return hold.Send(ctx, client, w.Object.Key, "", hold.Again())
		case order.ActionRepair:
			return hold.Send(ctx, client, w.Object.Key, precondition, hold.Lift(w.ID, w.Edges))
		case order.ActionLeave:
			return hold.Send(ctx, client, w.Object.Key, precondition, hold.Leave())
		case order.ActionRetry:
			// The chart's own writes may need the webhook, and an attempt in vain is a Helm action too.
			if err := hold.Ping(ctx, client, w.Object.Key); err != nil {
				return nil, err
			}
			annotations[helmv2.ResetRequestAnnotation] = hold.Token(w.Token)
		case order.ActionRefresh:
			precondition = ""
		case order.ActionRetrigger:
		}
		return hold.Annotate(ctx, client, flux.Resources[w.Object.Kind], w.Object.Key, precondition, annotations)
	}
}
