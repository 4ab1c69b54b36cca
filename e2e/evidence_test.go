//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
)

func TestValuesCountOnlyOnceTheyAreStored(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.apply(s.valuesMap("values", "old"), s.release("db", wave(0), valuesFrom("ConfigMap", "values")), s.release("app", wave(1)))
	s.awaitRevision(1, "db", "app")

	var writing errgroup.Group
	write := func(opts ...client.ApplyOption) error {
		_, err := cluster.Apply(s.ctx, s.valuesMap("values", "new"), opts...)
		return err
	}
	resume := s.stallUpdate("configmaps", "values", func() error { return write(client.DryRunAll) }, func() { writing.Go(func() error { return write() }) })
	s.awaitEvent("db", "Waiting", "ConfigMap "+s.ns+"/values has yet to be stored")
	resume()
	require.NoError(t, writing.Wait())
	s.apply(s.release("app", wave(1), value("new")))
	s.assertOrder(2, "db", "app")
	s.assertDeployed("db", "1.0.0", "new")
}

// valuesThatNeverStopChangingAreDeployed needs a short --settle-timeout.
func valuesThatNeverStopChangingAreDeployed(t *testing.T) {
	s := newStory(t)
	s.apply(s.valuesMap("values", "old"), s.release("db", wave(0), valuesFrom("ConfigMap", "values")))
	s.awaitRevision(1, "db")

	changes := 0
	s.await("db is upgraded", func() bool {
		changes++
		s.apply(s.valuesMap("values", fmt.Sprint("v", changes)))
		return s.get("db").Status.History.Latest().Version > 1
	})
	s.awaitEvent("db", "OrderNotGuaranteed", "--settle-timeout")
}

func TestARefusedLiftIsQuoted(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	name := metav1.ObjectMeta{Name: s.ns}
	s.applyToCluster(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			NamespaceSelector: s.selector(), ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: plane.UpdatesOf("helmreleases")}},
		},
		Validations: []admissionv1.Validation{{
			Expression: "!request.userInfo.username.endsWith('fluxwave-watcher') && !request.dryRun", Message: "only people may edit releases",
		}},
	}})
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: s.ns, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	s.block(s.release("app", wave(0)))
	s.applyToCluster(binding)
	s.await("the policy counts", func() bool {
		_, err := cluster.Apply(s.ctx, s.release("app", wave(0)), client.DryRunAll)
		return err != nil
	})
	s.delete("blocker")

	s.awaitEvent("app", "Blocked", "only people may edit releases")
	why := s.cli(0, "why", "app")
	assert.Contains(t, why.stdout.String(), "only people may edit releases")
	assert.NotContains(t, why.stdout.String()+why.stderr.String(), "seems to be down")

	// Nor does it matter that the release is being written.
	why, writes := s.cliStart("why", "app"), 0
	s.await("why has answered", func() bool {
		writes++
		s.patch(s.named("app"), fmt.Sprintf(`{"metadata": {"labels": {"write": "%d"}}}`, writes))
		return why.stdout.String() != ""
	})
	assert.Contains(t, why.exits(0).stdout.String(), "only people may edit releases")

	require.NoError(t, cluster.Client.Delete(s.ctx, binding))
	s.awaitRevision(1, "app")
}

func TestAKindThatTheWatcherMayNotReadIsAWarning(t *testing.T) {
	s := newStory(t)
	role := &rbacv1.ClusterRole{}
	require.NoError(t, cluster.Client.Get(s.ctx, client.ObjectKey{Name: "fluxwave-watcher"}, role))
	setRules := func(rules []rbacv1.PolicyRule, allowed string) {
		s.restart(cluster.Watcher, func() {
			role.Rules = rules
			require.NoError(t, cluster.Client.Update(context.Background(), role, client.FieldOwner(plane.Author)))
			s.await("the role counts", func() bool {
				out, _ := s.tool("", "kubectl", "auth", "can-i", "list", "kustomizations", "--as=system:serviceaccount:"+plane.Namespace+":fluxwave-watcher")
				return out == allowed
			})
		})
	}
	defer setRules(slices.Clone(role.Rules), "yes\n")
	setRules(slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "kustomizations") }), "no\n")

	s.apply(noWait(s.newGit("git", s.folders(s.release("app", wave(1)))).kustomization("app")), s.release("by-hand"))
	s.awaitEvent("app", "OrderNotGuaranteed", "the watcher may not read Kustomization")
	s.awaitRevision(1, "app", "by-hand")
	assert.Empty(t, s.events("by-hand", "OrderNotGuaranteed"))
}
