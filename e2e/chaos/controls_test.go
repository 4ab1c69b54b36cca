//go:build e2e

package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/flux"
	"github.com/fluxwave/fluxwave/internal/hold"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

const (
	// window is open for this long at the start of each minute.
	window = 35 * time.Second
	slots  = 2
	// A freeze lasts for more than a moment, and up to this much longer.
	longestFreeze = 5 * time.Second
)

var controls = map[string]string{hold.KeyApproval: "required", hold.KeyWindow: "* * * * * " + window.String(), hold.KeyMaxParallel: strconv.Itoa(slots)}

// approval took effect some time between from and done.
type approval struct {
	release string
	// upTo is the newest of each input that it can have been for.
	upTo       inputs
	from, done time.Time
}

// closing is a time in which a control was surely closed.
type closing struct{ from, until time.Time }

// keepApproving approves what it finds held, now and then. The function that it returns ends that.
func (g *graph) keepApproving(ctx context.Context, random *rand.Rand) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		releases := metadata.NewForConfigOrDie(g.Config)
		for ; ctx.Err() == nil; pause(ctx, random, 2*time.Second) {
			// These approvals cover no hold, so that each of those has one of its own to be judged by.
			for _, refusal := range g.waiting(ctx, g.namespace) {
				_ = hold.SendGrant(ctx, releases, g.namespace, model.Grant{Applier: refusal.Applier, Seen: []model.Pass{refusal.Pass}, Releases: []string{"none"}})
			}
			var list helmv2.HelmReleaseList
			_ = g.Client.List(ctx, &list, client.InNamespace(g.namespace)) // An outage only puts it off.
			for i := range list.Items {
				if r := flux.Release(&list.Items[i]); r.Hold != nil && !r.IsApproved() {
					// One whose answer was lost may have been stored all the same.
					from := time.Now()
					reply, err := hold.Send(ctx, releases, r.Key, "", hold.Approve(r.Hold.ID))
					if err != nil || hold.ParseApproval(reply.Annotations[hold.KeyApproved]).Hold == r.Hold.ID {
						done := time.Now()
						g.approvals = append(g.approvals, approval{r.Name, g.newestInputs(ctx, &list.Items[i]), from, done})
					}
				}
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

// newestInputs returns a held release's spec, and the chart that its source serves or is about to.
// Values show nothing while they are in admission, so they have no bound, like whatever can't be read.
func (g *graph) newestInputs(ctx context.Context, hr *helmv2.HelmRelease) inputs {
	newest, r := inputs{math.MaxInt, math.MaxInt, math.MaxInt}, flux.Release(hr)
	var counts struct {
		Spec int `json:"spec"`
	}
	if json.Unmarshal(hr.Spec.Values.Raw, &counts) == nil {
		newest[spec] = counts.Spec
	}
	var source sourcev1.HelmChart
	if g.Client.Get(ctx, client.ObjectKey(r.Source.Key), &source) == nil && source.GetArtifact() != nil {
		newest[chart] = max(chartCount(source.GetArtifact().Revision), chartCount(r.Hold.Awaits))
	}
	return newest
}

// chartCount is the inverse of [release.version]. It is zero for no version.
func chartCount(version string) (count int) {
	_, _ = fmt.Sscanf(version, "1.%d", &count)
	return count
}

// keepFreezing freezes the Namespace just as Helm begins an action in it, again and again.
func (g *graph) keepFreezing(ctx context.Context, random *rand.Rand, stop <-chan struct{}) error {
	begun := func() int {
		return len(slices.DeleteFunc(g.records.All(), func(r plane.Record) bool { return r.Namespace != g.namespace || !r.Begins() }))
	}
	for {
		before, stopped := begun(), false
		err := wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
			select {
			case <-stop:
				stopped = true
			default:
			}
			return stopped || begun() > before, nil
		})
		if stopped || err != nil {
			return err
		}
		if err := g.freezeOnce(ctx, random); err != nil {
			return err
		}
		pauseUntil(ctx, stop, random, 15*time.Second)
	}
}

// freezeOnce keeps every other freeze from the watches of all four processes, for up to all of its length.
func (g *graph) freezeOnce(ctx context.Context, random *rand.Rand) error {
	namespaces := metadata.NewForConfigOrDie(g.Config)
	set := func(value string) error {
		return insist(ctx, func() error {
			_, err := hold.Annotate(ctx, namespaces, corev1.SchemeGroupVersion.WithResource("namespaces"), model.Key{Name: g.namespace}, "", map[string]string{hold.KeyFreeze: value})
			return err
		})
	}
	length := moment + time.Duration(random.Int64N(int64(longestFreeze)))
	if random.IntN(2) == 0 {
		g.stallNamespace(g.namespace, time.Duration(random.Int64N(int64(length))))
	}
	if err := set("true"); err != nil {
		return err
	}
	from := time.Now()
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	g.freezes = append(g.freezes, closing{from, time.Now()})
	return set("false")
}
