//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fluxwave/fluxwave/internal/hold"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// withAndWithoutWait tells a story for a Kustomization that checks the health of all that it applies, and for one that doesn't.
func withAndWithoutWait(t *testing.T, tell func(e *estate, wait bool)) {
	t.Parallel()
	sideBySide(t, map[string]func(*testing.T){
		"wait":    func(t *testing.T) { tell(newEstate(t), true) },
		"no wait": func(t *testing.T) { tell(newEstate(t), false) },
	})
}

func (e *estate) apps(wait bool) *kustomizev1.Kustomization {
	k := e.git.kustomization("apps")
	k.Spec.Wait = wait
	return k
}

func TestAFreezeKeepsAllOfACommitBack(t *testing.T) {
	withAndWithoutWait(t, func(e *estate, wait bool) {
		secret := func(value string) *corev1.Secret {
			return &corev1.Secret{ObjectMeta: e.meta("token"), Data: map[string][]byte{"token": []byte(value)}}
		}
		e.commitFirst(files{"apps/all.yaml": e.yaml(e.release("db", value("one")), e.plain("config", "one"), e.plain("old", "one"), secret("one"))})
		e.install(e.apps(wait))
		e.awaitCurrent("db")
		e.close(hold.KeyFreeze, "true")

		// A commit that changes nothing there leaves the Kustomization Ready, and drift is corrected.
		e.home.awaitApplied(e.git.deliver(files{"README.md": []byte("news")}), "apps")
		e.mustRun("", "kubectl", "patch", "configmap", "config", "--patch", `{"data": {"value": "by hand"}}`)
		e.mustRun("", "kubectl", "delete", "configmap", "old")
		e.pass("apps")
		e.assertPlain("config", "one")
		e.assertPlain("old", "one")

		next := e.yaml(e.release("db", value("two")), e.plain("config", "two"), e.plain("new", "two"), secret("s3cr3t"))
		revision := e.git.deliver(files{"apps/all.yaml": next})
		assert.Contains(e, e.awaitRefused("apps", revision), "frozen (Namespace "+e.ns+")")
		e.assertPlain("config", "one")
		e.assertPlain("old", "one")
		assert.False(e, e.has(&corev1.ConfigMap{}, "new"))
		assert.True(e, isCurrent(e.get("db")), "the release is as it was")

		folder := e.TempDir()
		require.NoError(e, os.WriteFile(filepath.Join(folder, "all.yaml"), next, 0o600))
		diff, _ := e.home.tool("", "flux", "diff", "kustomization", "apps", "--path", folder, "--progress-bar=false") // It exits with 1 on a difference.
		assert.Contains(e, diff, "ConfigMap/"+e.ns+"/config drifted")
		assert.NotContains(e, diff, hold.RefusalWords)

		// Flux's retries lead to no write of fluxwave's.
		writes := func() (count int) {
			for _, request := range append(e.requests(""), e.home.requests("kustomizations")...) {
				if request.Verb != "get" && request.Object.Resource != "events" {
					count++
				}
			}
			return count
		}
		e.home.awaitEvent("apps", "Waiting", "frozen")
		before := writes()
		e.pass("apps")
		e.awaitRefused("apps", revision)
		assert.Equal(e, before, writes())

		e.control(hold.KeyFreeze, "")
		e.home.awaitApplied(revision, "apps")
		e.awaitRevision(2, "db")
		e.assertPlain("config", "two")
		assert.False(e, e.has(&corev1.ConfigMap{}, "old"))
		e.awaitNoRecord()
	})
}

func TestARevertLeavesNothingToDeploy(t *testing.T) {
	withAndWithoutWait(t, func(e *estate, wait bool) {
		commit := func(version, inline, shared string) files {
			return files{"apps/all.yaml": e.yaml(e.release("db", chart("probe", version), value(inline)), e.release("api", valuesFrom("ConfigMap", "values")), e.valuesMap("values", shared))}
		}
		e.push("probe", "1.1.0")
		e.request(e.repository())
		e.commitFirst(commit("1.0.0", "good", "good"))
		e.install(e.apps(wait))
		e.awaitCurrent("db", "api")
		e.close(hold.KeyApproval, "required")

		if revision := e.git.deliver(commit("1.1.0", "bad", "bad")); wait {
			e.awaitRefused("apps", revision)
		} else {
			assert.Contains(e, e.awaitEvent("db", "ApprovalNeeded", "version 1.1.0"), "commit "+revision)
			e.awaitApprovalAsked("api")
		}
		e.home.awaitApplied(e.git.deliver(commit("1.0.0", "good", "good")), "apps")
		e.awaitCurrent("db", "api")

		e.mustRun("", "flux", "suspend", "helmrelease", "api")
		e.mustRun("", "flux", "resume", "helmrelease", "api", "--wait=false")
		e.awaitCurrent("api")
		e.assertActions("db", 1)
		e.assertActions("api", 1)
		e.awaitNoRecord()
	})
}

// A release's own control refuses nothing, so its Kustomization is in its health check when the revert arrives.
func TestAnApprovalWaitsForTheRevertBehindAHealthCheck(t *testing.T) {
	keepsWorkers(t)
	e := newEstate(t)
	commit := func(v string) files {
		return files{"apps/all.yaml": e.yaml(e.release("db", value(v)))}
	}
	e.commitFirst(commit("good"))
	apps := e.apps(true)
	apps.Spec.Timeout = &shortCheck
	e.apply(apps)
	e.awaitCurrent("db")
	e.git.deliver(files{"apps/all.yaml": e.yaml(e.release("db", value("bad"), annotated(hold.KeyApproval, "required")))})
	e.awaitRelease("db", "is held", isStoppedByItsHold)
	id := e.get("db").Annotations[hold.KeyHeld]

	revert := e.git.deliver(commit("good"))
	e.await("the source has the revert", func() bool { return e.git.revision() == revert })
	e.mustRun("", "kubectl", "annotate", "helmrelease", "db", hold.KeyApprove+"="+id)
	e.home.awaitApplied(revert, "apps")
	e.awaitCurrent("db")
	e.assertActions("db", 1)
}

func TestNewVariablesAreNoDrift(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	variables := func(value string) *corev1.Secret {
		// Flux puts stars for such a value wherever it stands in a message, and so in the name of the namespace.
		return &corev1.Secret{ObjectMeta: e.home.meta("variables"), StringData: map[string]string{"VALUE": value, "TEAM": e.ns[:8]}}
	}
	e.apply(variables("one"))
	e.commitFirst(files{"apps/all.yaml": e.yaml(e.plain("config", "${VALUE}"))})
	apps := e.apps(false)
	apps.Spec.PostBuild = &kustomizev1.PostBuild{SubstituteFrom: []kustomizev1.SubstituteReference{{Kind: "Secret", Name: "variables"}}}
	e.install(apps)
	e.close(hold.KeyFreeze, "true")

	e.mustRun("", "kubectl", "patch", "configmap", "config", "--patch", `{"data": {"value": "by hand"}}`)
	e.pass("apps")
	e.assertPlain("config", "one")

	e.apply(variables("two"))
	e.pass("apps")
	e.awaitRefused("apps", e.git.revision())
	e.pass("apps")
	e.assertPlain("config", "one")
	e.control(hold.KeyFreeze, "")
	e.home.awaitApplied(e.git.revision(), "apps")
	e.assertPlain("config", "two")
}

func TestARenameWaitsWhole(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	e.commitFirst(files{"apps/all.yaml": e.yaml(e.release("db"), e.release("cache"), e.plain("config", "one")), "root/.keep": {}})
	child := func(name string) files {
		k := e.apps(false)
		k.Name = name
		return files{"root/apps.yaml": e.yaml(k)}
	}
	revision := e.git.deliver(child("apps"))
	e.apply(noWait(e.git.kustomization("root")))
	e.home.awaitApplied(revision, "root", "apps")
	e.awaitCurrent("db", "cache")
	e.close(hold.KeyFreeze, "true")

	// A renamed Kustomization takes its objects over, and nothing in them changes.
	e.home.awaitApplied(e.git.deliver(child("shop")), "root", "shop")
	e.await("the old one is gone", func() bool { return cluster.Client.Get(e.ctx, e.home.key("apps"), &kustomizev1.Kustomization{}) != nil })
	e.assertPlain("config", "one")

	revision = e.git.deliver(files{"apps/all.yaml": e.yaml(e.release("db"), e.release("redis"), e.plain("config", "one"))})
	assert.Contains(e, e.awaitRefused("shop", revision), "delete|HelmRelease|"+e.ns+"/cache")
	e.awaitControl("redis", "freeze")
	assert.True(e, e.has(&helmv2.HelmRelease{}, "cache"))
	e.assertActions("cache", 1)
	e.assertActions("redis", 0)

	e.control(hold.KeyFreeze, "")
	e.awaitGone("cache")
	e.awaitCurrent("redis")
	e.assertActions("db", 1)
}

func TestGitPassesNoControlButCanThaw(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	e.commitFirst(files{"apps/db.yaml": e.yaml(e.release("db")), "apps/api.yaml": e.yaml(e.release("api"))})
	e.install(e.apps(false))
	e.awaitCurrent("db", "api")
	e.home.awaitApplied(e.git.deliver(files{"namespace/namespace.yaml": e.yaml(e.namespace(hold.KeyFreeze, "true"))}), "namespace", "apps")
	e.awaitGuard()

	e.home.awaitApplied(e.git.deliver(files{"apps/db.yaml": e.yaml(e.release("db", value("two"), annotated(hold.KeySkip, "now")))}), "apps")
	e.awaitControl("db", "freeze")
	e.awaitRefused("apps", e.git.deliver(files{"apps/api.yaml": e.yaml(e.release("api", value("two"), optedOut))}))
	e.assertActions("db", 1)
	e.assertActions("api", 1)

	e.home.awaitApplied(e.git.deliver(files{"namespace/namespace.yaml": e.yaml(e.namespace())}), "apps")
	e.awaitRevision(2, "db", "api")
	assert.Empty(e, e.events("", "Skipped"))
}

func nothingGetsPastAControlWhileTheWebhookIsDown(t *testing.T, down outage) {
	e := newEstate(t)
	e.apply(e.valuesMap("values", "one"))
	e.commitFirst(files{"apps/all.yaml": e.yaml(e.plain("config", "one"))})
	e.install(e.apps(false))
	e.apply(e.release("db", chart("probe", "1.x"), valuesFrom("ConfigMap", "values")))
	e.awaitCurrent("db")
	var revision string
	down(func() {
		// The watcher labels a Namespace that the webhook has missed.
		e.control(hold.KeyFreeze, "true")
		e.await("values are refused", func() bool {
			_, err := e.tool("", "kubectl", "patch", "configmap", "values", "--dry-run=server", "--patch", `{"data": {"values.yaml": "value: two"}}`)
			return err != nil
		})
		e.push("probe", "1.1.0")
		e.request(e.repository())
		revision = e.git.deliver(files{"apps/all.yaml": e.yaml(e.plain("config", "two"))})
		e.home.awaitReason("ReconciliationFailed", "apps")
	})
	e.awaitRefused("apps", revision)
	e.assertPlain("config", "one")
	e.request(e.helmChart("db"))
	e.awaitControl("db", "freeze")
	e.assertActions("db", 1)
}

func TestOnlyWhatDeletesDataNeedsADestructiveApproval(t *testing.T) {
	withAndWithoutWait(t, func(e *estate, wait bool) {
		volume := &corev1.PersistentVolumeClaim{ObjectMeta: e.meta("data"), Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		}}
		e.control(hold.KeyApproval, "destructive")
		e.commitFirst(files{"apps/db.yaml": e.yaml(e.release("db")), "apps/config.yaml": e.yaml(e.plain("config", "one")), "volumes/data.yaml": e.yaml(volume)})
		volumes := noWait(e.git.kustomization("volumes"))
		volumes.Spec.Force = true
		e.install(e.apps(wait), volumes)
		e.awaitCurrent("db")
		e.home.awaitApplied(e.git.deliver(files{"apps/db.yaml": e.yaml(e.release("db", value("two"))), "apps/config.yaml": nil}), "apps")
		e.awaitRevision(2, "db")
		assert.False(e, e.has(&corev1.ConfigMap{}, "config"))

		// A prune and a forced re-creation, and then their revert.
		recreated := volume.DeepCopy()
		recreated.Spec.AccessModes[0] = corev1.ReadWriteMany
		revision := e.git.deliver(files{"apps/db.yaml": nil, "apps/.keep": {}, "volumes/data.yaml": e.yaml(recreated)})
		e.awaitRefused("apps", revision)
		assert.Contains(e, e.awaitRefused("volumes", revision), "delete|PersistentVolumeClaim")
		e.home.awaitApplied(e.git.deliver(files{"apps/db.yaml": e.yaml(e.release("db", value("two"))), "volumes/data.yaml": e.yaml(volume)}), "apps", "volumes")
		assert.True(e, e.has(&corev1.PersistentVolumeClaim{}, "data"))
		e.assertActions("db", 2)

		renamed := e.release("db", value("two"), func(r *helmv2.HelmRelease) { r.Spec.ReleaseName = "database" })
		revision = e.git.deliver(files{"apps/db.yaml": e.yaml(renamed)})
		e.awaitEvent("db", "ApprovalNeeded", "Helm will uninstall it first: release name db -> database")
		e.assertActions("db", 2)
		e.cli(0, "approve", "--revision", model.Commit(revision))
		e.awaitCurrent("db")
		e.assertActions("db", 0)
		e.assertActions("database", 1)

		// A Kustomization that is deleted by hand has no commit.
		require.NoError(e, cluster.Client.Delete(e.ctx, volumes))
		e.home.awaitEvent("volumes", "ApprovalNeeded", "flux suspend kustomization volumes")
		assert.True(e, e.has(&corev1.PersistentVolumeClaim{}, "data"))
		assert.Contains(e, e.cli(0, "approve", "ks/volumes").stdout.String(), "data")
		e.await("the volume is deleted", func() bool { return !e.has(&corev1.PersistentVolumeClaim{}, "data") })
	})
}
