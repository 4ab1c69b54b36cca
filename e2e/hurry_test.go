//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/flux"
)

const plainDeployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: %s, name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:%s"}]}}}}`

// There is no Deployment that would tell the watcher of the feature gate.
func aHealthCheckIsEndedOnceItWouldPass(t *testing.T, restart outage) {
	s := newStory(t)
	s.useKustomizeShard("--feature-gates=" + flux.CancelGate + "=true")
	git := s.newGit("git", s.plainFolders("", "db"))
	s.apply(git.kustomization("db"))
	s.awaitApplied("", "db")
	restart.pass()

	// A check that is about to look by itself gets no request, so it may take another commit.
	for revision := 1; len(s.events("db", meta.HealthCheckCanceledReason)) == 0 && revision <= 8; revision++ {
		version, asked := strconv.Itoa(revision), s.asks()["db"]
		content := s.folders(s.release("db", value(version)))
		content["db/web.yaml"] = fmt.Appendf(nil, plainDeployment, s.ns, version)
		commit := git.deliver(content)
		s.awaitRevision(revision, "db")
		s.await("the watcher has read the Deployment", func() bool {
			return slices.ContainsFunc(s.requests("deployments"), func(r plane.Request) bool { return r.At.After(s.begun("db", revision).Seen) })
		})
		assert.Equal(t, asked, s.asks()["db"], "the Deployment isn't ready")

		s.reportHealthy("web")
		s.awaitApplied(commit, "db")
		assert.LessOrEqual(t, s.asks()["db"], asked+1)
		s.assertActions("db", revision)
	}
	s.awaitEvent("db", meta.HealthCheckCanceledReason, "")
}
