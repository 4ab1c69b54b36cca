//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/hold"
)

// keys are labels and annotations of fluxwave's, with their values.
type keys = map[string]string

func keysOf(m metav1.ObjectMeta) keys {
	all := keys{}
	maps.Copy(all, m.Labels)
	maps.Copy(all, m.Annotations)
	maps.DeleteFunc(all, func(key, _ string) bool { return !strings.HasPrefix(key, hold.Prefix) || key == hold.KeyGuarded })
	return all
}

// namespaceInGit is a Namespace that kustomize-controller applies.
type namespaceInGit struct {
	s       *story
	git     *gitRepository
	name    string
	commits int
}

func newNamespaceInGit(t *testing.T) *namespaceInGit {
	s := newPlainStory(t)
	n := &namespaceInGit{s: s, name: s.ns + "-git"}
	n.git = s.newGit("git", n.files(nil))
	s.apply(noWait(n.git.kustomization("cluster")))
	s.awaitApplied("", "cluster")
	return n
}

// files has the Namespace with these keys, and a change to something else.
func (n *namespaceInGit) files(inGit keys) files {
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.name}}
	for key, value := range inGit {
		if key == hold.KeyEnabled {
			metav1.SetMetaDataLabel(&ns.ObjectMeta, key, value)
		} else {
			metav1.SetMetaDataAnnotation(&ns.ObjectMeta, key, value)
		}
	}
	n.commits++
	return files{"cluster/all.yaml": n.s.yaml(ns, n.s.valuesMap("other", strconv.Itoa(n.commits)))}
}

// commit returns the Namespace's keys once Flux has applied a commit that has these.
func (n *namespaceInGit) commit(inGit keys) keys {
	n.s.Helper()
	n.s.awaitApplied(n.git.deliver(n.files(inGit)), "cluster")
	return keysOf(n.stored())
}

func (n *namespaceInGit) stored() metav1.ObjectMeta {
	n.s.Helper()
	var ns corev1.Namespace
	require.NoError(n.s, cluster.Client.Get(n.s.ctx, client.ObjectKey{Name: n.name}, &ns))
	return ns.ObjectMeta
}

func (n *namespaceInGit) kubectl(verb string, args ...string) {
	n.s.Helper()
	n.s.mustRun("", "kubectl", append([]string{verb, "namespace", n.name}, args...)...)
}

func TestAKeySetByHandOnANamespaceOutlastsCommits(t *testing.T) {
	t.Parallel()
	n := newNamespaceInGit(t)
	n.kubectl("label", hold.KeyEnabled+"=observe", "team=shop")
	n.kubectl("annotate", hold.KeyTeardown+"=ordered")
	require.Equal(t, keys{hold.KeyEnabled: "observe", hold.KeyTeardown: "ordered"}, n.commit(nil))
	assert.NotContains(t, n.stored().Labels, "team", "Flux still removes the keys of others")

	n.kubectl("label", hold.KeyEnabled+"=true", "--overwrite")
	n.s.cliCommand("freeze", "-n", n.name).run(0)
	version := n.stored().ResourceVersion
	require.Equal(t, keys{hold.KeyEnabled: "true", hold.KeyTeardown: "ordered", hold.KeyFreeze: "true"}, n.commit(nil))
	assert.Equal(t, version, n.stored().ResourceVersion, "an apply of the same manifest changes nothing")

	n.s.cliCommand("thaw", "-n", n.name).run(0)
	n.kubectl("label", hold.KeyEnabled+"-")
	n.kubectl("annotate", hold.KeyTeardown+"-")
	assert.Empty(t, n.commit(nil))
}

func TestGitTakesOverAKeyThatItGivesAValue(t *testing.T) {
	t.Parallel()
	n := newNamespaceInGit(t)
	n.kubectl("label", hold.KeyEnabled+"=true")
	n.kubectl("annotate", hold.KeyWave+"=1", hold.KeyTeardown+"=ordered")

	// This commit changes no value, so Flux would see nothing to apply.
	require.Equal(t, keys{hold.KeyEnabled: "true", hold.KeyWave: "1", hold.KeyTeardown: "ordered"}, n.commit(keys{hold.KeyEnabled: "true"}))
	require.Equal(t, keys{hold.KeyWave: "1", hold.KeyTeardown: "ordered"}, n.commit(nil))

	require.Equal(t, keys{hold.KeyWave: "2", hold.KeyGroup: "all", hold.KeyTeardown: "ordered"}, n.commit(keys{hold.KeyWave: "2", hold.KeyGroup: "all"}))
	require.Equal(t, keys{hold.KeyTeardown: "ordered"}, n.commit(nil))
}

func TestAKeySetByHandOnAReleaseOrAKustomizationOutlastsCommits(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	apps := func(options ...option) files {
		return files{"apps/all.yaml": s.yaml(s.release("app", options...), s.release("dns"))}
	}
	git := s.newGit("git", apps())
	first := git.deliver(files{"root/apps.yaml": s.yaml(noWait(git.kustomization("apps")))})
	s.apply(noWait(git.kustomization("root")))
	s.awaitApplied(first, "root", "apps")
	s.awaitRevision(1, "app", "dns")

	s.mustRun("", "kubectl", "annotate", "helmrelease/app", hold.KeyHealth+"=ignore")
	s.mustRun("", "kubectl", "label", "helmrelease/dns", "kustomization/apps", hold.KeyEnabled+"=false")
	s.awaitApplied(git.deliver(apps(value("new"))), "root", "apps")
	s.awaitRevision(2, "app")
	require.Equal(t, "ignore", s.get("app").Annotations[hold.KeyHealth])
	assert.Equal(t, "false", s.get("dns").Labels[hold.KeyEnabled])
	assert.Contains(t, s.mustRun("", "kubectl", "get", "kustomizations", "-o", "name", "-l", hold.KeyEnabled+"=false"), "/apps")

	s.awaitApplied(git.deliver(apps(value("new"), annotated(hold.KeyHealth, "ignore"))), "apps")
	s.awaitApplied(git.deliver(apps(value("new"))), "apps")
	assert.NotContains(t, s.get("app").Annotations, hold.KeyHealth, "Git has taken it over")
	s.awaitRevision(2, "app")
	s.awaitRevision(1, "dns")
}

// A key that was set while both processes were down is as one that was set before fluxwave was installed.
func TestAKeyThatTheWebhookMissedLastsOnceEitherProcessIsBack(t *testing.T) {
	n := newNamespaceInGit(t)
	s := n.s
	defer func() { require.NoError(t, cluster.WaitForAdmission(context.Background())) }()
	s.restart(cluster.Watcher, func() {
		s.restart(cluster.Webhook, func() { n.kubectl("label", hold.KeyEnabled+"=true") })
		require.NoError(t, cluster.WaitForAdmission(s.ctx))
		require.Equal(t, keys{hold.KeyEnabled: "true"}, n.commit(nil), "with only the webhook")
	})
	s.restart(cluster.Webhook, func() {
		n.kubectl("annotate", hold.KeyTeardown+"=ordered")
		s.await("the watcher has taken the key from kubectl", func() bool {
			return !strings.Contains(fmt.Sprint(n.stored().ManagedFields), "kubectl")
		})
		require.Equal(t, keys{hold.KeyEnabled: "true", hold.KeyTeardown: "ordered"}, n.commit(nil), "with only the watcher")
	})
}

func TestTheWatcherMayChangeOnlyWhoOwnsOurKeysOnANamespace(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.mustRun("", "kubectl", "label", "namespace", s.ns, "team=shop")
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + plane.Namespace + ":fluxwave-watcher"
	patch := func(metadata string) error {
		_, err := typedcorev1.NewForConfigOrDie(config).Namespaces().Patch(s.ctx, s.ns, types.MergePatchType,
			[]byte(`{"metadata": `+metadata+`}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	for _, metadata := range []string{
		`{"labels": {"team": "other"}}`, `{"labels": {"fluxwave.dev/enabled": null}}`, `{"annotations": {"fluxwave.dev/freeze": "true"}}`,
		`{"finalizers": ["example.com/keep"]}`, `{"managedFields": [{}]}`,
	} {
		require.ErrorContains(t, patch(metadata), "may change nothing on a Namespace but", metadata)
	}
	require.NoError(t, patch(`{}`))
}

func TestAControlOnANamespaceThatIsNotEnabledIsReported(t *testing.T) {
	t.Parallel()
	s := newPlainStory(t)
	s.control(hold.KeyApproval, "required")
	s.awaitEvent(s.ns, "InvalidSetting", "its controls hold nothing")
	assert.Contains(t, s.checkHere(1)["namespaces failed"], "its controls hold nothing")

	s.setEnabled(true)
	s.apply(s.release("app"))
	s.awaitApprovalAsked("app")
	assert.Len(t, s.events(s.ns, "InvalidSetting"), 1)
}
