package hold

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/fluxwave/fluxwave/internal/order/graph"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// Command asks the webhook to change a release. It travels as annotations:
// `dependsOn` is an atomic list, so a direct patch would take it from its
// author and make their next server-side apply conflict.
type Command map[string]string

// Lift lets a release go with these edges, if id is still its [Marks.ID].
func Lift(id string, edges []model.Key) Command {
	names := make([]string, len(edges))
	for i, edge := range edges {
		names[i] = edge.String()
	}
	return Command{KeyLift: id, KeyEdges: strings.Join(names, ",")}
}

// Skip lets a release go with no edges, if id is still its [Marks.ID].
func Skip(id string) Command { return Command{KeySkip: id} }

// SkipDependencies is [Skip], past the author's own entries too.
func SkipDependencies(id string) Command { return Command{KeySkip: id, KeySkipDependencies: "true"} }

// Approve approves a change, if id is still its [Marks.ID].
func Approve(id string) Command { return Command{KeyApprove: id} }

// Promote is [Approve], and records where the change has proved itself.
func Promote(id, origin string) Command { return Command{KeyApprove: id, KeyPromotedFrom: origin} }

// FollowsSpec is the origin of a chart that only follows the held change to the release's spec.
const FollowsSpec = "spec"

// From adds to a hold for a chart or for values where they come from: a value of [KeyCommit], or [FollowsSpec].
func (c Command) From(origin string) Command {
	if origin == "" {
		return c
	}
	return Command{KeyHold: c[KeyHold], KeyHoldFrom: origin}
}

// LiftIfIdle lets a release go past its controls, if id is still its [Marks.ID] and Helm would do nothing.
func LiftIfIdle(id string) Command { return Command{KeyLift: id, KeyEdges: idleToken} }

// IsIfIdle is true of a [LiftIfIdle].
func (c Command) IsIfIdle() bool { return c[KeyEdges] == idleToken }

// ForStoredValues holds a release for values that no hold saw on their way.
func ForStoredValues() Command { return Command{KeyHold: valuesToken} }

// ForChart holds a release for a revision that its source is about to store.
func ForChart(revision Revision) Command { return Command{KeyHold: chartPrefix + revision.String()} }

// ForValues holds a release for a write to what its `valuesFrom` names.
func ForValues(write model.ValuesWrite) Command {
	return Command{KeyHold: valuesToken + ":" + spellValuesWrite(write)}
}

// Again takes back a lift, if helm-controller has yet to begin its change.
func Again() Command { return Command{KeyHold: againToken} }

// Leave strips the marks, if the release is no longer managed.
func Leave() Command { return Command{KeyLeave: "true"} }

const (
	chartPrefix = "fluxwave:chart:"
	valuesToken = "fluxwave:values"
	againToken  = "fluxwave:again"
	idleToken   = "fluxwave:idle"
	pingToken   = "fluxwave:ping"
)

// Hold returns the reason of a `hold` command, or "" if there is none, and the
// revision or the write that it was sent for.
func (c Command) Hold() (reason Reason, awaits string) {
	value, ok := c[KeyHold]
	switch awaits, chart := strings.CutPrefix(value, chartPrefix); {
	case !ok:
		return "", ""
	case chart:
		return ReasonChart, awaits
	case value == againToken:
		return ReasonAgain, ""
	case value == valuesToken:
		return ReasonValues, ""
	case strings.HasPrefix(value, valuesToken+":"):
		return ReasonValues, value[len(valuesToken)+1:]
	default:
		return ReasonAsked, ""
	}
}

// IsCarriedOutOn reports whether a release is held for the very chart or write that the command is for.
func (c Command) IsCarriedOutOn(r *model.Release) bool {
	switch reason, awaits := c.Hold(); {
	case r.Hold == nil || awaits == "":
		return false
	case reason == ReasonChart:
		return awaits == Revision{r.Source, r.Hold.Awaits}.String()
	default:
		return slices.ContainsFunc(r.Hold.AwaitsValues, func(w model.ValuesWrite) bool { return spellValuesWrite(w) == awaits })
	}
}

// Edges returns the edges that came with a `lift`, and whether any list did.
func (c Command) Edges() ([]model.Key, bool) {
	list, ok := c[KeyEdges]
	var edges []model.Key
	for entry := range strings.SplitSeq(list, ",") {
		if namespace, name, found := strings.Cut(entry, "/"); found && name != Gate && len(edges) < graph.MaxEdges {
			edges = append(edges, model.Key{Namespace: namespace, Name: name})
		}
	}
	return edges, ok
}

// ErrNotCarriedOut means that a command was stored, or had no effect.
var ErrNotCarriedOut = errors.New("the webhook did not carry out the command: check that it runs, and that its MutatingWebhookConfiguration exists")

// IsKeptBack is true of the webhook's answer to a lift that a control forbids.
func IsKeptBack(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Code == http.StatusLocked
}

// Send sends a command to a release and checks the reply. A version that isn't
// empty is a precondition.
func Send(ctx context.Context, client metadata.Interface, release model.Key, version string, command Command, dryRun ...string) (*metav1.PartialObjectMetadata, error) {
	reply, err := Annotate(ctx, client, helmv2.GroupVersion.WithResource("helmreleases"), release, version, command, dryRun...)
	if err != nil {
		return nil, err
	}
	held, isHeld := reply.Annotations[KeyHeld]
	_, leave := command[KeyLeave]
	if hasAny(reply.Annotations, commandKeys) || isHeld && held == command[KeyLift] || leave && hasAny(reply.Annotations, markKeys) {
		return reply, ErrNotCarriedOut
	}
	return reply, nil
}

// Ping returns nil if the webhook answers for a release. It is the dry run of a lift that names no hold.
func Ping(ctx context.Context, client metadata.Interface, release model.Key) error {
	_, err := Send(ctx, client, release, "", Lift(pingToken, nil), metav1.DryRunAll)
	return err
}

// Annotate sets annotations on any object. A version that isn't empty is a precondition.
func Annotate(ctx context.Context, client metadata.Interface, resource schema.GroupVersionResource, object model.Key,
	version string, annotations map[string]string, dryRun ...string,
) (*metav1.PartialObjectMetadata, error) {
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ResourceVersion: version, Annotations: annotations}})
	if err != nil {
		return nil, err
	}
	return client.Resource(resource).Namespace(object.Namespace).
		Patch(ctx, object.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager, DryRun: dryRun})
}
