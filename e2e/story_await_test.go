//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/hold"
)

func (s *story) await(what string, condition func() bool) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, longest)
	defer cancel()
	// Most looks are requests, so a long wait looks less often and leaves the CPU to other stories.
	looks := wait.Backoff{Duration: tick, Factor: 1.1, Cap: 5 * tick, Steps: math.MaxInt}
	err := looks.DelayFunc().Until(ctx, true, true, func(context.Context) (bool, error) { return condition(), nil })
	require.NoError(s, err, "waiting until %s", what)
}

// awaitExit bounds the wait and not the command, which may have run beside many steps of a story.
func awaitExit(cmd *exec.Cmd) error {
	defer time.AfterFunc(longest, func() { _ = cmd.Process.Kill() }).Stop()
	return cmd.Wait()
}

func (s *story) awaitRelease(name, what string, condition func(*helmv2.HelmRelease) bool) {
	s.Helper()
	s.await(name+" "+what, func() bool {
		release := &helmv2.HelmRelease{}
		return cluster.Client.Get(s.ctx, s.key(name), release) == nil && condition(release)
	})
}

func (s *story) awaitLift(name string) {
	s.Helper()
	s.awaitRelease(name, "is let go", func(r *helmv2.HelmRelease) bool { return !isHeld(r) })
}

func isHeld(r *helmv2.HelmRelease) bool {
	return slices.ContainsFunc(r.Spec.DependsOn, func(dep helmv2.DependencyReference) bool { return dep.Name == hold.Gate })
}

// isStoppedByItsHold is true once helm-controller has looked at a held release.
func isStoppedByItsHold(r *helmv2.HelmRelease) bool {
	ready := apimeta.FindStatusCondition(r.Status.Conditions, meta.ReadyCondition)
	return isHeld(r) && ready != nil && ready.Reason == helmv2.DependencyNotReadyReason && ready.ObservedGeneration == r.Generation
}

func isReady(r *helmv2.HelmRelease) bool {
	return apimeta.IsStatusConditionTrue(r.Status.Conditions, meta.ReadyCondition)
}

func isCurrent(r *helmv2.HelmRelease) bool {
	return isReady(r) && r.Status.ObservedGeneration == r.Generation &&
		!apimeta.IsStatusConditionTrue(r.Status.Conditions, meta.ReconcilingCondition)
}

func (s *story) awaitCurrent(names ...string) {
	s.Helper()
	for _, name := range names {
		s.awaitRelease(name, "is current", isCurrent)
	}
}

func (s *story) awaitStalled(name string) {
	s.Helper()
	s.awaitRelease(name, "is Stalled", func(r *helmv2.HelmRelease) bool {
		return r.Status.ObservedGeneration == r.Generation && apimeta.IsStatusConditionTrue(r.Status.Conditions, meta.StalledCondition)
	})
}

// awaitMessage waits until Flux's Ready message on a release holds the text.
func (s *story) awaitMessage(name, text string) {
	s.Helper()
	s.awaitRelease(name, "says "+text, func(r *helmv2.HelmRelease) bool {
		ready := apimeta.FindStatusCondition(r.Status.Conditions, meta.ReadyCondition)
		return ready != nil && strings.Contains(ready.Message, text)
	})
}

func (s *story) awaitGone(names ...string) {
	s.Helper()
	for _, name := range names {
		s.await(name+" is gone", func() bool {
			return apierrors.IsNotFound(cluster.Client.Get(s.ctx, s.key(name), &helmv2.HelmRelease{}))
		})
	}
}

func (s *story) awaitDeployment(name string) *appsv1.Deployment {
	s.Helper()
	d := &appsv1.Deployment{}
	s.await(name+" has its Deployment", func() bool { return cluster.Client.Get(s.ctx, s.key(name), d) == nil })
	return d
}

// awaitReady waits for a source or a Kustomization.
func (s *story) awaitReady(obj plane.Conditioned) {
	s.Helper()
	s.await(obj.GetName()+" is Ready", func() bool {
		ready, _ := cluster.IsReady(s.ctx, obj) // It may have yet to be applied.
		return ready
	})
}

// record waits for Helm's first record that matches.
func (s *story) record(name, what string, matches func(plane.Record) bool) (found plane.Record) {
	s.Helper()
	s.await("Helm has "+what+" "+name, func() bool {
		all := records.Of(s.key(name).String())
		i := slices.IndexFunc(all, matches)
		if i >= 0 {
			found = all[i]
		}
		return i >= 0
	})
	return found
}

func (s *story) begun(name string, revision int) plane.Record {
	s.Helper()
	return s.record(name, "begun", func(r plane.Record) bool { return r.Revision == revision && r.Begins() })
}

func (s *story) deployed(name string, revision int) plane.Record {
	s.Helper()
	return s.record(name, "deployed", func(r plane.Record) bool { return r.Revision == revision && r.Status == "deployed" })
}

// awaitRevision waits until the releases are current at this Helm revision, and no later one.
func (s *story) awaitRevision(revision int, names ...string) {
	s.Helper()
	for _, name := range names {
		s.deployed(name, revision)
		s.awaitRelease(name, "is current", func(r *helmv2.HelmRelease) bool {
			return isCurrent(r) && r.Status.History.Latest().Version >= revision
		})
		s.assertActions(name, revision)
	}
}

// assertOrder checks by Helm's records that each release began this revision
// after the one before it was deployed. Of Flux alone it expects the opposite.
func (s *story) assertOrder(revision int, names ...string) {
	s.Helper()
	s.awaitRevision(revision, names...)
	inOrder := true
	for i := range names[1:] {
		inOrder = inOrder && s.deployed(names[i], revision).Sequence < s.begun(names[i+1], revision).Sequence
	}
	if !assert.Equal(s, s.enabled, inOrder, "revision %d of %v went in order", revision, names) {
		s.Log(s.history())
	}
}

// history lists, for a failure's message, what Helm and fluxwave have written in the namespace.
func (s *story) history() string {
	var lines []string
	note := func(at time.Time, format string, args ...any) {
		lines = append(lines, at.UTC().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
	}
	for _, r := range records.All() {
		if r.Namespace == s.ns {
			note(r.Seen, "Helm: %s.v%d %s", r.Name, r.Revision, r.Status)
		}
	}
	requests, _ := cluster.Requests() // A cluster that was attached to has no audit log.
	for _, r := range requests {
		if r.Object.Namespace == s.ns && r.Object.Resource != "events" {
			note(r.At, "%s: %s %s/%s", r.Sender(), r.Verb, r.Object.Resource, r.Object.Name)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// assertActions checks how many installs, upgrades and rollbacks Helm has stored.
func (s *story) assertActions(name string, want int) {
	s.Helper()
	key := s.key(name)
	var secrets corev1.SecretList
	require.NoError(s, cluster.Client.List(s.ctx, &secrets, client.InNamespace(key.Namespace), client.MatchingLabels{"owner": "helm", "name": key.Name}))
	// Helm prunes old revisions, so the highest counts.
	var highest int
	for _, secret := range secrets.Items {
		highest = max(highest, atoi(secret.Labels["version"]))
	}
	assert.Equal(s, want, highest, "Helm actions on %s", name)
}

// assertDeployed checks which chart and which value a release has put in the cluster.
func (s *story) assertDeployed(name, version, value string) {
	s.Helper()
	var probe corev1.ConfigMap
	require.NoError(s, cluster.Client.Get(s.ctx, s.key(name), &probe))
	deployed, _, _ := strings.Cut(probe.Data["chart"], "+")
	assert.Equal(s, []string{version, value}, []string{deployed, probe.Data["value"]})
}

// events returns the messages of the namespace's Events with this reason, on one object or, for "", on any.
func (s *story) events(name, reason string) (messages []string) {
	s.Helper()
	var events corev1.EventList
	require.NoError(s, cluster.Client.List(s.ctx, &events, client.InNamespace(s.ns)))
	for _, e := range events.Items {
		if e.Reason == reason && (name == "" || e.InvolvedObject.Name == name) {
			messages = append(messages, e.Message)
		}
	}
	return messages
}

// awaitEvent returns the first such Event's message that holds the text.
func (s *story) awaitEvent(name, reason, text string) (message string) {
	s.Helper()
	s.await("a "+reason+" Event says "+text, func() bool {
		for _, message = range s.events(name, reason) {
			if strings.Contains(message, text) {
				return true
			}
		}
		return false
	})
	return message
}

// awaitWaiting returns once a release is said to wait for a reason, or has failed to wait and begun the revision.
func (s *story) awaitWaiting(name string, revision int, text string) {
	s.Helper()
	s.await(name+" waits for "+text, func() bool {
		return slices.ContainsFunc(s.events(name, "Waiting"), func(message string) bool { return strings.Contains(message, text) }) ||
			slices.ContainsFunc(records.Of(s.key(name).String()), func(r plane.Record) bool { return r.Revision == revision })
	})
}

// series returns a metric's series that have these labels, given as name, value, ….
func (s *story) series(process *plane.Process, metric string, labels ...string) []*dto.Metric {
	s.Helper()
	families, err := process.Metrics(s.ctx)
	require.NoError(s, err)
	want := pairs(labels)
	return slices.DeleteFunc(families[metric].GetMetric(), func(m *dto.Metric) bool {
		matched := 0
		for _, label := range m.GetLabel() {
			if value, ok := want[label.GetName()]; ok && value == label.GetValue() {
				matched++
			}
		}
		return matched < len(want)
	})
}

// requests returns the writes and reads that fluxwave has made of objects in the namespace.
func (s *story) requests(resource string) []plane.Request {
	s.Helper()
	needsLocalPlane(s.T)
	all, err := cluster.Requests()
	require.NoError(s, err)
	return slices.DeleteFunc(all, func(r plane.Request) bool {
		return r.Verb == "watch" || r.Verb == "list" || r.Object.Namespace != s.ns || resource != "" && r.Object.Resource != resource
	})
}

func atoi(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
