//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxwave/fluxwave/internal/cli/render"
	"github.com/fluxwave/fluxwave/internal/order"
)

func TestCLIFollowsARepositoryFromAFailureToItsFix(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	content := s.folders(s.release("db"), s.release("app"))
	content["schema/values.yaml"] = unbuildable
	git := s.newGit("git", content)
	s.apply(git.kustomization("db"), noWait(git.kustomization("schema", "db")), noWait(git.kustomization("app", "schema")))

	dir := filepath.Join(t.TempDir(), "report")
	assert.Contains(t, s.cli(2, "wait", "--report", dir).stderr.String(), "Kustomization "+s.ns+"/schema can't apply its source's revision")
	for name, want := range map[string]string{"summary.txt": "KUSTOMIZATION", "objects.yaml": "path: schema", "events.txt": meta.BuildFailedReason} {
		report, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Contains(t, string(report), want, name)
	}
	for _, name := range []string{"kustomization/app", "ks/" + s.ns + "/app", "app"} {
		why := s.cli(0, "why", name).stdout.String()
		assert.Contains(t, why, "waits for Kustomization "+s.ns+"/schema by dependsOn (failed)")
		assert.Contains(t, why, "values.yaml", "Flux's message")
	}
	assert.Contains(t, s.cli(1, "why", "kustomization/apq").stderr.String(), "there is no Kustomization "+s.ns+"/apq")
	assert.Contains(t, s.cli(1, "wait", "--revision", "").stderr.String(), "is not a commit")

	revision := git.commit(s.plainFolders("", "schema"))
	waiting := s.cliStart("wait", "--revision", revision, "-o", "json")
	waiting.awaitOutput("GitRepository " + s.ns + "/git has yet to get")
	s.request(&sourcev1.GitRepository{ObjectMeta: s.meta("git")})
	document, releases := waiting.exits(0).document()
	assert.Equal(t, order.StateCurrent, releases["app"].State)
	assert.Equal(t, []render.Object{{Namespace: s.ns, Name: "db"}}, releases["app"].Inherited)
	require.Len(t, document.Kustomizations, 3)
	for i, name := range []string{"db", "schema", "app"} {
		assert.Equal(t, []string{name, revision}, []string{document.Kustomizations[i].Name, document.Kustomizations[i].Applied})
	}
	assert.Contains(t, s.cli(0, "plan").stdout.String(), "inherited: after db")
}

// It needs a quiet cluster, since `wait` calls nothing missing while any Kustomization in the cluster has something to apply.
func theCLIDoesNotCallAKustomizationMissingThatItMayNotRead(t *testing.T) {
	s := newStory(t)
	app := noWait(s.newGit("git", s.plainFolders("", "app")).kustomization("app"))
	app.Spec.DependsOn = []kustomizev1.DependencyReference{{Namespace: "elsewhere", Name: "db"}}
	s.apply(app)
	s.awaitReason(meta.DependencyNotReadyReason, "app")
	assert.Contains(t, s.cli(2, "wait").stderr.String(), "Kustomization elsewhere/db doesn't exist")

	s.mustRun("", "kubectl", "create", "role", "reader", "--verb=list,watch", "--resource=helmreleases,kustomizations")
	s.mustRun("", "kubectl", "create", "rolebinding", "reader", "--role=reader", "--user="+s.ns)
	assert.Contains(t, s.cli(0, "why", "kustomization/app", "--as", s.ns).stdout.String(), "Kustomization elsewhere/db, which you may not read")
}
