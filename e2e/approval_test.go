//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/hold"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// Each level has another way for a commit to reach its release: the chart's version, a source's tag, and values.
func TestOneApprovalTakesACommitThroughEveryLevel(t *testing.T) {
	withAndWithoutWait(t, func(e *estate, wait bool) {
		registry := e.newRegistry()
		registry.push("probe", "1.1.0")
		e.push("probe", "1.1.0")
		e.request(e.repository())
		commit := func(version, v string) files {
			return files{
				"first/all.yaml":  e.yaml(e.plain("config", v), e.release("db", chart("probe", version))),
				"second/all.yaml": e.yaml(registry.source("probe", sourcev1.OCIRepositoryRef{Tag: version}), e.release("api", chartRef(sourcev1.OCIRepositoryKind, "probe"))),
				"third/all.yaml":  e.yaml(e.valuesMap("values", v), e.release("web", valuesFrom("ConfigMap", "values"))),
			}
		}
		e.commitFirst(commit("1.0.0", "one"))
		for _, k := range []*kustomizev1.Kustomization{e.git.kustomization("first"), e.git.kustomization("second", "first"), e.git.kustomization("third", "second")} {
			k.Spec.Wait = wait
			e.install(k)
		}
		e.awaitCurrent("db", "api", "web")
		e.close(hold.KeyApproval, "required")

		revision := e.git.deliver(commit("1.1.0", "two"))
		e.awaitRefused("first", revision)
		assert.Contains(e, e.home.awaitEvent("first", "ApprovalNeeded", model.ShortCommit(revision)), "fluxwave approve --revision")
		e.cli(0, "approve", "--revision", model.Commit(revision))
		e.awaitRevision(2, "db", "api", "web")
		e.assertOrder(2, "db", "api", "web")
		e.assertPlain("config", "two")
		e.home.awaitEvent("first", "Approved", revision)
		e.awaitNoRecord()

		log, err := os.ReadFile(filepath.Join(cluster.Dir, "webhook.log"))
		require.NoError(e, err)
		assert.Equal(e, 1, bytes.Count(log, []byte(`"action":"approve","commit":"`+revision+`","namespace":"`+e.ns+`","object":"Namespace `+e.ns+`"`)), "lines in the log")

		e.awaitRefused("first", e.git.deliver(commit("1.1.0", "three")))
		e.assertPlain("config", "two")
	})
}

func anApprovalOutlastsAHoldThatTheWatcherHasNotSeen(t *testing.T, relay *plane.Relay, awaitTurn func()) {
	e := newEstate(t)
	commit := func(v string) files {
		return files{"apps/all.yaml": e.yaml(e.plain("config", v), e.release("db", value(v)))}
	}
	e.commitFirst(commit("one"))
	e.install(e.apps(false))
	e.awaitCurrent("db")
	e.close(hold.KeyApproval, "required")
	revision := e.git.deliver(commit("approved-unseen"))
	e.awaitRefused("apps", revision)

	awaitTurn()
	resume := relay.Stall("helmreleases", "approved-unseen")
	defer resume()
	e.cli(0, "approve", "--revision", model.Commit(revision))
	e.home.awaitApplied(revision, "apps")
	applied := time.Now()
	hasRecord := func() bool { return e.has(&corev1.ConfigMap{}, hold.RecordName) }
	e.await("the watcher would end the approval", func() bool { return !hasRecord() || e.confirmsSince(applied) })
	require.True(e, hasRecord())
	resume()
	e.awaitRevision(2, "db")
	e.awaitNoRecord()
}

func TestAProtectedReleaseKeepsItsNamespaceFromAPruneButNotFromAPerson(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	e.commitFirst(files{"apps/db.yaml": e.yaml(e.release("db", annotated(hold.KeyApproval, "destructive")))})
	e.install(e.apps(false))
	e.awaitCurrent("db")
	e.patch(e.kustomization("namespace"), `{"spec": {"prune": true}}`)
	e.Cleanup(func() {
		keep := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"prune": false}}`))
		assert.NoError(e, cluster.Client.Patch(context.Background(), &kustomizev1.Kustomization{ObjectMeta: e.home.meta("apps")}, keep))
	})

	revision := e.git.deliver(files{"apps/db.yaml": nil, "apps/.keep": {}, "namespace/namespace.yaml": nil, "namespace/.keep": {}})
	e.awaitRefused("apps", revision)
	assert.Contains(e, e.awaitRefused("namespace", revision), "needs approval (HelmRelease "+e.ns+"/db)")
	e.assertActions("db", 1)

	require.NoError(e, cluster.Client.Delete(e.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.ns}}))
	e.delete("db")
	e.awaitGone("db")
}
