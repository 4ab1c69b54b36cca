//go:build e2e

package e2e

import (
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/hold"
)

func TestTheServiceAccountsMayDoNoMoreThanTheyNeed(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	const shop = "shop"
	type request = authorizationv1.ResourceAttributes
	allowed := func(component string, r request) bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + plane.Namespace + ":fluxwave-" + component, ResourceAttributes: &r,
		}}
		require.NoError(t, cluster.Client.Create(t.Context(), review))
		return review.Status.Allowed
	}
	const admission, mutating = "admissionregistration.k8s.io", "mutatingwebhookconfigurations"
	ca := request{Verb: "get", Resource: "secrets", Namespace: plane.Namespace, Name: "fluxwave-webhook-ca"}
	publish := request{Verb: "patch", Group: admission, Resource: mutating, Name: "fluxwave"}
	lead := request{Verb: "update", Group: coordinationv1.GroupName, Resource: "leases", Namespace: plane.Namespace, Name: "fluxwave-watcher"}
	values := request{Verb: "get", Resource: "configmaps", Namespace: shop, Name: "values"}
	assert.True(t, allowed("webhook", ca) && allowed("webhook", publish) && allowed("watcher", lead) && allowed("watcher", values) && allowed("webhook", values))
	assert.False(t, allowed("watcher", ca) || allowed("watcher", publish) || allowed("webhook", lead))
	assert.False(t, allowed("webhook", request{Verb: "patch", Resource: "namespaces", Name: shop}))
	for _, verb := range []string{"create", "patch", "delete"} {
		record := request{Verb: verb, Resource: "configmaps", Namespace: shop, Name: hold.RecordName}
		assert.True(t, allowed("watcher", record), verb)
		assert.False(t, allowed("webhook", record), verb)
	}
	for _, r := range []request{
		{Verb: "create", Resource: "configmaps", Namespace: shop},
		{Verb: "patch", Resource: "configmaps", Namespace: shop, Name: "values"},
		{Verb: "delete", Resource: "configmaps", Namespace: shop, Name: "values"},
		{Verb: "delete", Group: "kustomize.toolkit.fluxcd.io", Resource: "kustomizations", Namespace: shop, Name: "apps"},
		{Verb: "delete", Group: "fluxcd.controlplane.io", Resource: "resourcesets", Namespace: shop, Name: "apps"},
		{Verb: "get", Resource: "secrets", Namespace: shop, Name: "fluxwave-webhook-ca"},
		{Verb: "get", Resource: "secrets", Namespace: plane.Namespace, Name: "other"},
		{Verb: "list", Resource: "secrets", Namespace: plane.Namespace},
		{Verb: "create", Resource: "secrets", Namespace: plane.Namespace},
		{Verb: "list", Resource: "configmaps", Namespace: shop},
		{Verb: "update", Resource: "namespaces", Name: shop},
		{Verb: "patch", Resource: "namespaces", Subresource: "status", Name: shop},
		{Verb: "patch", Group: admission, Resource: mutating, Name: "other"},
		{Verb: "create", Group: helmv2.GroupVersion.Group, Resource: "helmreleases", Namespace: shop},
		{Verb: "delete", Group: helmv2.GroupVersion.Group, Resource: "helmreleases", Namespace: shop, Name: "app"},
		{Verb: "update", Group: coordinationv1.GroupName, Resource: "leases", Namespace: "kube-system", Name: "fluxwave-watcher"},
	} {
		assert.False(t, allowed("webhook", r) || allowed("watcher", r), "%+v", r)
	}
}
