//go:build e2e

package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"helm.sh/helm/v3/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/internal/flux"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

const (
	clock = "15:04:05.000"
	never = math.MaxInt64
	// guardIsDown is how a namespace that has a control refuses a chart's ConfigMap while there is no webhook.
	guardIsDown = `failed calling webhook "guard-values.fluxwave.dev"`
)

// action is one Helm revision. begun, ended and deployed are resourceVersions.
type action struct {
	revision int
	inputs   inputs
	broken   bool
	// outcome is Helm's description, which has the error of one that failed.
	outcome                string
	at                     time.Time
	begun, ended, deployed int64
}

type tally struct {
	changes, actions int
	// pairs counts the changes that had to follow a predecessor's.
	pairs int
	// warned counts those that didn't, with an OrderNotGuaranteed Warning, and
	// redone the actions that Flux repeated because a fault cut them short.
	warned, warnings, redone int
	// unanswered counts the actions that failed for want of the webhook, and were repeated.
	unanswered int
	// unawaited counts the times that one went ahead of an unchecked predecessor, as it may.
	unawaited int
	// controlled counts the changes under controls, and unheld those that got past them with a Warning.
	controlled, unheld int
	// freezes counts those in the middle of a rollout, and failures the changes that made Helm fail where there are slots.
	freezes, failures int
	// afterFreeze and afterWindow are the longest that an action began after either had closed, with nothing down.
	afterFreeze, afterWindow time.Duration
	commits                  commitTally
}

func (t tally) String() string {
	return fmt.Sprintf("%d changes, %d Helm actions, %d changes that followed a predecessor's; %d out of order with a Warning, %d Warnings, %d actions cut short and redone, %d redone for want of the webhook; "+
		"%d times ahead of a slow or failed predecessor that nothing checks; %d changes under controls, %d actions past them with a Warning, %d freezes, %d failures; "+
		"an action began at most %s after a freeze, and %s after a window had closed; %s",
		t.changes, t.actions, t.pairs, t.warned, t.warnings, t.redone, t.unanswered, t.unawaited, t.controlled, t.unheld, t.freezes, t.failures,
		t.afterFreeze.Round(time.Millisecond), t.afterWindow.Round(time.Millisecond), t.commits)
}

// settle waits until every release is current with its last inputs.
func (g *graph) settle(ctx context.Context) error {
	if _, err := g.leader(ctx, nil); err != nil {
		return err
	}
	for _, r := range g.releases {
		err := insist(ctx, func() error {
			hr := &helmv2.HelmRelease{}
			if err := g.Client.Get(ctx, client.ObjectKey{Namespace: g.namespace, Name: r.name}, hr); err != nil {
				return err
			}
			if status := flux.Release(hr); status.Hold != nil || status.Phase != model.PhaseReady {
				return fmt.Errorf("%s is stuck: %s", status.Key, status.Message)
			}
			actions, err := g.actions(r)
			if err != nil {
				return err
			}
			if last := actions[len(actions)-1]; last.inputs != r.inputs || last.deployed == never {
				return fmt.Errorf("%s/%s has lost a change: it has %v, and not %v", g.namespace, r.name, last.inputs, r.inputs)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("%w\n%s", err, g.story(nil))
		}
	}
	return nil
}

// actions reads from Helm's storage what each revision had, oldest first.
func (g *graph) actions(r *release) ([]action, error) {
	core, err := typedcorev1.NewForConfig(g.Config)
	if err != nil {
		return nil, err
	}
	stored, err := driver.NewSecrets(core.Secrets(g.namespace)).Query(map[string]string{"owner": "helm", "name": r.name})
	if err != nil {
		return nil, err
	}
	records := g.records.Of(g.namespace + "/" + r.name)
	var actions []action
	for _, revision := range stored {
		a := action{revision: revision.Version, outcome: revision.Info.Description, at: revision.Info.LastDeployed.Time, begun: never, ended: never, deployed: never}
		a.broken, _ = revision.Config["broken"].(bool)
		counts := fmt.Sprint(revision.Config["spec"], " ", revision.Config["values"], " ", revision.Chart.Metadata.Version)
		if _, err := fmt.Sscanf(counts, "%d %d 1.%d", &a.inputs[spec], &a.inputs[values], &a.inputs[chart]); err != nil {
			return nil, fmt.Errorf("revision %d of %s has the inputs %q: %w", a.revision, r.name, counts, err)
		}
		for _, record := range records {
			if record.Revision == a.revision {
				a.begun = min(a.begun, record.Sequence)
				if !record.Begins() {
					a.ended = min(a.ended, record.Sequence)
				}
				if record.Status == "deployed" {
					a.deployed = min(a.deployed, record.Sequence)
				}
			}
		}
		actions = append(actions, a)
	}
	slices.SortFunc(actions, func(a, b action) int { return cmp.Compare(a.revision, b.revision) })
	return actions, nil
}

// judge checks that no change went out of order without a Warning, and that no action was repeated.
func (g *graph) judge(ctx context.Context, total *tally) (err error) {
	var events corev1.EventList
	if err := g.Client.List(ctx, &events, client.InNamespace(g.namespace), client.MatchingFields{"reason": string(model.TopicOrderNotGuaranteed)}); err != nil {
		return err
	}
	for _, e := range events.Items {
		total.warnings += int(e.Count)
	}
	history := map[*release][]action{}
	faults := []error{g.judgeNamespace(ctx)}
	for _, r := range g.releases {
		if history[r], err = g.actions(r); err != nil {
			return err
		}
		faults = append(faults, g.judgeRepeats(r, history[r], total))
	}
	for _, c := range g.changes {
		faults = append(faults, g.judgeOrder(c, history, events.Items, total))
	}
	faults = append(faults, g.judgeControls(history, events.Items, total))
	if err := errors.Join(faults...); err != nil {
		return fmt.Errorf("in %s:\n%w\n%s", g.namespace, err, g.story(history))
	}
	return nil
}

func (g *graph) judgeRepeats(r *release, actions []action, total *tally) error {
	total.actions += len(actions)
	for i, earlier := range actions[:len(actions)-1] {
		// Flux tries a failed release again at each new generation.
		if actions[i+1].inputs != earlier.inputs || earlier.broken {
			continue
		}
		// Flux also repeats one that ended, if it had no time to note that in the status.
		cutShort := slices.ContainsFunc(g.outages, func(o outage) bool {
			return (o.fault == killHelmController || o.fault == killAPIServer) && earlier.at.Before(o.end) && o.start.Before(actions[i+1].at) &&
				(earlier.deployed == never || o.start.Sub(earlier.at) < 5*time.Second)
		})
		switch {
		case cutShort:
			total.redone++
		case strings.Contains(earlier.outcome, guardIsDown) && g.struck(earlier.at, actions[i+1].at, killWebhooks):
			total.unanswered++
		default:
			return fmt.Errorf("revision %d of %s repeats the one before, of which Helm says: %s", earlier.revision+1, r.name, earlier.outcome)
		}
	}
	return nil
}

func (g *graph) judgeOrder(c change, history map[*release][]action, warnings []corev1.Event, total *tally) error {
	first := func(c change, deployed bool) action {
		return history[c.release][slices.IndexFunc(history[c.release], func(a action) bool {
			return a.inputs[c.input] >= c.count && (!deployed || a.deployed != never)
		})]
	}
	total.changes++
	own := first(c, false)
	var follows bool
	for _, earlier := range g.changes {
		if !earlier.comesBeforeOrWith(c) || !slices.Contains(c.release.predecessors, earlier.release) {
			continue
		}
		theirs := first(earlier, true)
		// Only one that was still under way counts as a test.
		if !follows && theirs.at.After(c.from) {
			follows = true
			total.pairs++
		}
		if theirs.deployed < own.begun {
			continue
		}
		if earlier.release.check == unchecked && g.mayGoAhead(c.release, own, history) {
			total.unawaited++
			continue
		}
		// An Event's times are whole seconds, and it may come only with the predecessor's action.
		if !slices.ContainsFunc(warnings, func(e corev1.Event) bool {
			return e.InvolvedObject.Name == c.release.name && e.LastTimestamp.Add(time.Second).After(c.from) && e.FirstTimestamp.Sub(theirs.at) < 5*time.Second
		}) {
			return fmt.Errorf("%s began in revision %d before %s was deployed, with no Warning", c, own.revision, earlier)
		}
		total.warned++
		break
	}
	return nil
}

// story lists all that happened to the graph, for a failure's message.
func (g *graph) story(history map[*release][]action) string {
	var lines []string
	note := func(at time.Time, format string, args ...any) {
		lines = append(lines, at.Local().Format(clock)+" "+fmt.Sprintf(format, args...))
	}
	for _, c := range g.changes {
		note(c.done, "change: %s %.17s", c, c.commit)
	}
	for r, actions := range history {
		for _, a := range actions {
			note(a.at, "Helm: %s.v%d with %v, broken: %t, deployed: %t", r.name, a.revision, a.inputs, a.broken, a.deployed != never)
		}
	}
	for _, f := range g.freezes {
		note(f.from, "FREEZE, until %s", f.until.Format(clock))
	}
	for _, a := range g.approvals {
		note(a.from, "approval of %s, up to spec %d and chart %d", a.release, a.upTo[spec], a.upTo[chart])
	}
	for _, o := range g.outages {
		if len(g.changes) > 0 && o.end.After(g.changes[0].from) {
			note(o.start, "FAULT: %s, until %s", o.fault, o.end.Format(clock))
		}
	}
	requests, _ := g.Requests() // A crash may have torn the log.
	for _, r := range requests {
		if r.Object.Namespace == g.namespace && r.Object.Resource != "events" {
			note(r.At, "%s: %s %s/%s: %d", r.Sender(), r.Verb, r.Object.Resource, r.Object.Name, r.Response.Code)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
