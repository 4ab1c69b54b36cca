//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/cli/promote"
	"github.com/fluxwave/fluxwave/internal/hold"
)

// withContext writes a kubeconfig that is the shared plane's, and has another plane as a further context.
func (s *story) withContext(name string, other *plane.Plane) (flag string) {
	s.Helper()
	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
	require.NoError(s, err)
	theirs, err := clientcmd.LoadFromFile(other.Kubeconfig)
	require.NoError(s, err)
	current := theirs.Contexts[theirs.CurrentContext]
	config.Clusters[name], config.AuthInfos[name] = theirs.Clusters[current.Cluster], theirs.AuthInfos[current.AuthInfo]
	config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	path := filepath.Join(s.TempDir(), "kubeconfig")
	require.NoError(s, clientcmd.WriteToFile(*config, path))
	return "--kubeconfig=" + path
}

// The origin is a second control plane, with Flux and no fluxwave.
func TestACommitIsPromotedFromAnotherCluster(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	s, fluxSystem := newStory(t), newPlainStory(t)
	manifests := func(v string) files {
		return files{"apps/all.yaml": s.yaml(s.release("app", value(v)), s.valuesMap("settings", v))}
	}
	git := fluxSystem.newGit("git", manifests("one"))
	fluxSystem.apply(noWait(git.kustomization("apps")))
	s.awaitRevision(1, "app")
	s.closeControl(hold.KeyApproval, "required")
	ada := s.bindApprover()
	commit := git.deliver(manifests("two"))
	s.awaitRecorded("apps", commit)

	require.NoError(t, plane.With(s.ctx, plane.Start, func(ctx context.Context, staging *plane.Plane) error {
		require.NoError(t, staging.StartFlux(ctx))
		for _, obj := range []client.Object{
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.ns}}, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fluxSystem.ns}},
			s.repository(),
			&sourcev1.GitRepository{ObjectMeta: fluxSystem.meta("git"), Spec: sourcev1.GitRepositorySpec{
				URL: git.server.Repository(), Interval: hour, Reference: &sourcev1.GitRepositoryRef{Branch: "main"},
			}},
			noWait(git.kustomization("apps")),
		} {
			_, err := staging.Apply(ctx, obj)
			require.NoError(t, err)
		}
		var proven helmv2.HelmRelease
		s.await("the origin has deployed the commit", func() bool {
			return staging.Client.Get(ctx, s.key("app"), &proven) == nil && isCurrent(&proven) && proven.Status.History.Latest() != nil
		})
		from := []string{"promote", s.withContext("staging", staging), "--from-context=staging", ada}

		assert.Contains(t, s.cli(0, append(from, "--soak=1h", "--dry-run")...).stdout.String(), "Eligible: 0 of 1.")
		var document promote.Document
		require.NoError(t, json.Unmarshal([]byte(s.cli(0, append(from, "--soak=2s", "--revision", commit, "-o", "json")...).stdout.String()), &document))
		assert.Equal(t, promote.OutcomePromoted, document.Outcome)
		s.awaitRevision(2, "app")
		assert.GreaterOrEqual(t, s.begun("app", 2).Seen.Sub(proven.Status.History.Latest().LastDeployed.Time), 2*time.Second)
		return nil
	}))
	s.assertDeployed("app", "1.0.0", "two")
	assert.Contains(t, fluxSystem.awaitEvent("apps", "Approved", "ada approved"), s.ns+" (context staging)")
}

// promotionJob applies examples/promote.yaml between two stories, and returns the arguments of its job, as its ServiceAccount.
func promotionJob(staging, production *story) (args []string) {
	production.Helper()
	content, err := os.ReadFile(filepath.Join(plane.Root(), "examples", "promote.yaml"))
	require.NoError(production, err)
	home := production.ns + "-job"
	objects, err := plane.Decode([]byte(strings.NewReplacer("staging", staging.ns, "production", production.ns, "promotion", home).Replace(string(content))))
	require.NoError(production, err)
	for _, obj := range objects {
		production.apply(obj)
		if containers, found, _ := unstructured.NestedSlice(obj.Object, "spec", "jobTemplate", "spec", "template", "spec", "containers"); found {
			args, _, _ = unstructured.NestedStringSlice(containers[0].(map[string]any), "args")
		}
	}
	as := "--as=system:serviceaccount:" + home + ":promote"
	production.await("the roles count", func() bool {
		_, err := production.tool("", "kubectl", "auth", "can-i", "patch", "helmreleases", as)
		return err == nil
	})
	return append(args, as)
}

func TestNothingIsPromotedAfterACrash(t *testing.T) {
	keepsWorkers(t)
	needsLocalPlane(t)
	staging, production := newStory(t), newStory(t, hold.KeyApproval, "required")
	staging.apply(staging.release("app", with(values{Workload: true})))
	staging.reportHealthy("app")
	job := promotionJob(staging, production)
	production.apply(production.release("app", from(sourcev1.HelmRepositoryKind, staging.repositoryKey())))
	production.awaitRelease("app", "is held", isStoppedByItsHold)
	staging.awaitCurrent("app")

	staging.reportCrash("app")
	const soak = 2 * time.Second
	run := production.cliStart(append(job, "--soak="+soak.String())...)
	run.awaitOutput("Deployment " + staging.ns + "/app is not healthy")
	assert.NotContains(t, production.get("app").Annotations, hold.KeyApproved)

	mended := time.Now()
	staging.reportHealthy("app")
	run.exits(0)
	production.awaitRevision(1, "app")
	approval := hold.ParseApproval(production.get("app").Annotations[hold.KeyApproved])
	assert.Equal(t, staging.ns, approval.From)
	assert.GreaterOrEqual(t, approval.At.Sub(mended), soak)
}
