package rollout

import (
	"cmp"
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedappsv1 "k8s.io/client-go/kubernetes/typed/apps/v1"
	"k8s.io/client-go/rest"

	"github.com/fluxwave/fluxwave/internal/order"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

const (
	watcherName      = "fluxwave-watcher"
	watcherNamespace = "fluxwave-system"
	// overdue is how long the watcher may take over a write. It needs milliseconds.
	overdue = 2 * time.Second
)

// watcher is what can be told of the watcher from outside.
type watcher struct {
	options order.Options
	// known is true if the options are its own, and not the defaults.
	known bool
	// due has the time since which each write has been due.
	due map[dueWrite]time.Time
}

// dueWrite is the lift of one hold, however often the release is written meanwhile, or the refresh of one version of a source.
type dueWrite struct {
	object model.Ref
	of     string
}

func findWatcher(ctx context.Context, config *rest.Config, parse func([]string) (order.Options, error)) watcher {
	if deployment := findDeployment(ctx, config); deployment != nil && parse != nil {
		for _, container := range deployment.Spec.Template.Spec.Containers {
			if args := slices.Concat(container.Command, container.Args); slices.Contains(args, "watcher") {
				if options, err := parse(args); err == nil {
					return watcher{options: options, known: true}
				}
			}
		}
	}
	return watcher{options: order.DefaultOptions()}
}

func findDeployment(ctx context.Context, config *rest.Config) *appsv1.Deployment {
	client := typedappsv1.NewForConfigOrDie(config)
	if deployment, err := client.Deployments(watcherNamespace).Get(ctx, watcherName, metav1.GetOptions{}); err == nil {
		return deployment
	}
	list, err := client.Deployments(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + watcherName})
	if err != nil || len(list.Items) != 1 {
		return nil
	}
	return &list.Items[0]
}

// noteIfDown notes on the view whether the watcher leaves undone a write that a held release waits for.
func (w *watcher) noteIfDown(v *View) {
	awaited := map[model.Ref]order.Action{}
	underWay := func(write model.ValuesWrite) bool { return slices.Contains(v.Decision.NeededEvidence.Writes, write) }
	for _, r := range v.Decision.Results {
		switch {
		case r.Cause == nil || v.Lost != nil:
		case r.Cause.Reason == model.ReasonLifting && r.Hold != nil && slices.ContainsFunc(r.Hold.AwaitsValues, underWay):
			// The watcher may be waiting for those to be stored.
		case r.Cause.Reason == model.ReasonLifting && r.Cause.Release == r.Key:
			awaited[r.Ref()] = order.ActionLift
		case r.Cause.Reason == model.ReasonSourceRefreshing:
			awaited[r.Cause.Object] = order.ActionRefresh
		}
	}
	due := map[dueWrite]time.Time{}
	for _, write := range v.Decision.Writes {
		if awaited[write.Object] != write.Action {
			continue
		}
		key := dueWrite{write.Object, cmp.Or(write.ID, write.Version)}
		since, seen := w.due[key]
		if !seen {
			since = v.At
		}
		due[key] = since
		v.WatcherDown = v.WatcherDown || v.At.Sub(since) >= overdue
	}
	w.due = due
	if v.WatcherDown {
		caveat := ""
		if v.Only != "" || !w.known {
			caveat = ", unless it waits for something that you can't see"
		}
		v.note("A held release's turn has come, and nothing happens: the watcher or the webhook seems to be down%s. Run `fluxwave check`.", caveat)
	}
}
