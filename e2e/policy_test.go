//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxwave/fluxwave/internal/hold"
)

const namesTheVerb = `the verb "approve"`

func everyWayRoundAControlTakesTheVerb(t *testing.T, restart outage) {
	s := newStory(t)
	tenant, approver := s.account("tenant"), s.account("approver", hold.VerbApprove)
	s.apply(s.release("outside", optedOut))
	s.control(hold.KeyApproval, "required")
	apply := func(release *helmv2.HelmRelease) (string, error) {
		return s.tool(string(s.yaml(release)), "kubectl", "apply", "--server-side", "--force-conflicts", "-f", "-", tenant)
	}
	s.await("the policy counts", func() bool {
		_, err := s.tool(string(s.yaml(s.release("probe", optedOut))), "kubectl", "create", "--dry-run=server", "-f", "-", tenant)
		return err != nil
	})
	out, err := apply(s.release("app"))
	require.NoError(t, err, out)
	id := s.awaitApprovalAsked("app")

	restart.pass()
	refused := func(way, out string, err error) {
		t.Helper()
		assert.Error(t, err, way) //nolint:testifylint // Each way is tried.
		assert.Contains(t, out, namesTheVerb, way)
	}
	forged := fmt.Sprintf(`%s={"held":%q,"by":"admin"}`, hold.KeyApproved, id)
	for _, args := range [][]string{
		{"annotate", hold.KeyApprove + "=" + id}, {"annotate", hold.KeySkip + "=now"}, {"annotate", hold.KeyLift + "=" + id},
		{"annotate", hold.KeyLeave + "=true"}, {"annotate", hold.KeyHeld + "-"}, {"annotate", forged}, {"label", hold.KeyEnabled + "=false"},
		{"patch", "--type=merge", "-p", fmt.Sprintf(`{"spec": {"suspend": true}, "metadata": {"annotations": {%q: "{}"}}}`, hold.KeyApproved)},
	} {
		out, err := s.tool("", "kubectl", append([]string{args[0], "helmrelease", "app", tenant}, args[1:]...)...)
		refused(fmt.Sprint(args), out, err)
	}
	for way, release := range map[string]*helmv2.HelmRelease{
		"a new release that opts out":       s.release("new", optedOut),
		"a change to one that has":          s.release("outside", optedOut, value("new")),
		"a release by the name of the gate": s.release(hold.Gate, func(r *helmv2.HelmRelease) { r.Spec.Suspend = true }),
		"a skip in the manifest":            s.release("app", value("new"), annotated(hold.KeySkip, "1")),
	} {
		out, err := apply(release)
		refused(way, out, err)
	}
	assert.Contains(t, s.cli(1, "skip", "app", tenant).stderr.String(), namesTheVerb)
	assert.Contains(t, s.cli(1, "approve", "app", tenant).stderr.String(), namesTheVerb)

	// These look like ordinary edits, and leave it held.
	ungate := []string{"patch", "helmrelease", "app", tenant, "--type=merge", "-p", `{"spec": {"dependsOn": null}}`}
	assert.Contains(t, s.mustRun("", "kubectl", ungate...), namesTheVerb)
	s.mustRun("", "kubectl", "annotate", "helmrelease", "app", hold.KeyGroup+"=own", tenant)
	s.mustRun("", "kubectl", "patch", "helmrelease", "app", tenant, "--type=merge", "-p", `{"spec": {"suspend": true, "dependsOn": null}}`)
	s.mustRun("", "kubectl", "patch", "helmrelease", "app", tenant, "--type=merge", "-p", `{"spec": {"suspend": false}}`)
	s.awaitApprovalAsked("app")
	s.assertActions("app", 0)
	assert.Empty(t, s.events("app", "Skipped"))

	s.cli(0, "skip", "app", approver)
	s.awaitRevision(1, "app")
	s.awaitEvent("app", "Skipped", ":approver let this change to "+s.ns+"/app go ahead of its predecessors, and past its controls")

	out, err = apply(s.release("app", value("new")))
	require.NoError(t, err, out)
	s.cli(0, "approve", "app", approver)
	s.awaitRevision(2, "app")
}

// thePolicyHoldsWhileTheWebhookIsDownAndIgnored needs `webhook.failurePolicy=Ignore`.
func thePolicyHoldsWhileTheWebhookIsDownAndIgnored(t *testing.T, whileDown outage) {
	s := newStory(t)
	tenant := s.account("tenant")
	s.apply(s.release("app"))
	s.awaitRevision(1, "app")
	s.control(hold.KeyFreeze, "true")
	whileDown(func() {
		s.await("the policy refuses a change", func() bool {
			out, err := s.tool("", "kubectl", "patch", "helmrelease", "app", tenant, "--type=merge", "-p", `{"spec": {"values": {"value": "new"}}}`)
			require.Error(t, err, out)
			return strings.Contains(out, namesTheVerb)
		})
	})
	s.assertActions("app", 1)
}
