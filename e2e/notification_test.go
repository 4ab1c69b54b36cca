//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"
	"github.com/stretchr/testify/assert"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/hold"
)

const alert = `
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Provider
metadata: {name: chat}
spec: {type: generic, address: %q}
---
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata: {name: releases}
spec:
  providerRef: {name: chat}
  eventSources: [{kind: HelmRelease, name: "*"}]
`

// chat is where a generic Provider posts.
type chat struct {
	s      *story
	mu     sync.Mutex
	events []eventv1.Event
}

func (c *chat) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var event eventv1.Event
	if json.NewDecoder(r.Body).Decode(&event) == nil {
		c.events = append(c.events, event)
	}
}

func (c *chat) with(reason string) (messages []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.events {
		if e.Reason == reason {
			messages = append(messages, fmt.Sprintf("%s %s: %s", e.Severity, e.InvolvedObject.Name, e.Message))
		}
	}
	return messages
}

// revision is what a commit-status provider would take from the last such Event.
func (c *chat) revision(reason string) (revision string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.events {
		if e.Reason == reason {
			revision, _ = e.GetRevision()
		}
	}
	return revision
}

// newChat has an Alert post the Events of the story's releases.
func (s *story) newChat() *chat {
	s.Helper()
	c := &chat{s: s}
	provider := httptest.NewServer(c)
	s.Cleanup(provider.Close)
	s.mustRun(fmt.Sprintf(alert, provider.URL), "kubectl", "apply", "-f", "-")
	return c
}

func (c *chat) await(reason, text string) {
	c.s.Helper()
	c.s.await("the chat has "+reason+": "+text, func() bool {
		return slices.ContainsFunc(c.with(reason), func(message string) bool { return strings.Contains(message, text) })
	})
}

func anAlertDeliversApprovalsAndSkips(t *testing.T, restart outage) {
	s := newStory(t, hold.KeyApproval, "required")
	chat := s.newChat()
	s.apply(s.release("app", wave(1)), s.release("cache", wave(1), annotated(hold.KeySoak, "1s")), s.release("db", wave(0)))
	chat.await("ApprovalNeeded", "info db: "+s.ns+"/db: needs approval")
	assert.Empty(t, s.events("", "Stuck"))
	s.cli(0, "approve", "--all")
	chat.await("Approved", "admin approved")
	chat.await("RolloutFinished", fmt.Sprintf("of waiting for its controls. Deployed (3): %s/app, %[1]s/cache, %[1]s/db. Critical path: %[1]s/db > %[1]s/cache.", s.ns))
	assert.Len(t, chat.with("RolloutFinished"), 1)
	assert.Equal(t, "1.0.0", chat.revision("RolloutFinished"))

	// The same words about another change are no repeat.
	asked := len(chat.with("ApprovalNeeded"))
	for n := 1; n <= 2; n++ {
		s.apply(s.release("cache", wave(1), value(fmt.Sprint("change-", n))))
		s.await("the chat has another request", func() bool { return len(chat.with("ApprovalNeeded")) == asked+n })
		assert.Equal(t, "1.0.0", chat.revision("ApprovalNeeded"))
		s.cli(0, "skip", "cache")
		s.await(fmt.Sprint("the chat has skip ", n), func() bool { return len(chat.with("Skipped")) == n })
		s.awaitRevision(1+n, "cache")
	}
	assert.Empty(t, chat.with("Waiting"))

	wrong := httptest.NewServer(http.NotFoundHandler())
	defer wrong.Close()
	restart(func() { cluster.Webhook.Args = append(cluster.Webhook.Args, "--events-addr="+wrong.URL) })
	s.apply(s.release("cache", wave(1), value("last")))
	s.awaitControl("cache", "approval")
	s.cli(0, "skip", "cache")
	s.awaitEvent("cache", "NotificationFailed", "404 Not Found")
	s.control(hold.KeyApproval, "")
	assert.Contains(t, s.checkHere(0)["notifications warning"], s.ns+"/cache")
	assert.InDelta(t, 1, s.series(cluster.Webhook, "fluxwave_notifications_total", "result", "failed")[0].GetCounter().GetValue(), 0)
}

func anAlertDeliversWarnings(t *testing.T, controller *plane.Process, others outage) {
	s := newStory(t)
	chat := s.newChat()
	s.apply(s.release("app", wave(1), chart("probe", "1.x")), s.release("db", wave(0)))
	s.awaitRevision(1, "db", "app")

	s.apply(s.release("app", wave(1), chart("probe", "1.x"), value("new")), s.release("db", wave(0), with(values{Broken: true})))
	chat.await("Blocked", "error app: ")
	chat.await("Blocking", "error db: ")
	chat.await("Stuck", "error db: A hold has lasted")

	// A receiver that has stopped answering keeps no lift waiting. By now no other story needs it.
	others.pass()
	thaw := controller.Freeze()
	s.apply(s.release("db", wave(0), value("fixed")))
	s.awaitRevision(2, "app")
	thaw()

	s.charts.Close()
	s.apply(s.release("app", wave(1), chart("probe", "1.x"), value("newer")))
	chat.await("OrderNotGuaranteed", "could not be refreshed")
	assert.Empty(t, chat.with("Waiting"))
}

func TestHelmFindsThePoliciesThatIsolateNotificationController(t *testing.T) {
	t.Parallel()
	s := newPlainStory(t)
	render := func() string {
		return s.mustRun("", "helm", "template", "fluxwave", filepath.Join(plane.Root(), "manifests/chart"), "--dry-run=server", "--take-ownership",
			"--set", "watcher.eventsAddr=http://notification-controller."+s.ns+".svc/")
	}
	assert.NotContains(t, render(), "fluxwave-events")

	s.mustRun("---\n{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: isolate}, spec: {podSelector: {}}}", "kubectl", "apply", "-f", "-")
	s.mustRun(render(), "kubectl", "apply", "-f", "-", "--selector=app.kubernetes.io/component=events")
	assert.Equal(t, "isolate", s.mustRun("", "kubectl", "get", "networkpolicy", "fluxwave-events", "-o", "jsonpath={.metadata.ownerReferences[*].name}"))
}
