package hold

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxwave/fluxwave/internal/order/model"
)

func TestOnlyAChangeToWhatAManagerStillOwnsIsItsOwn(t *testing.T) {
	// Somebody has scaled it, and given it a sidecar.
	const stored = `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"finalizers": ["a", "b"], "managedFields": [
		{"manager": "kustomize-controller", "operation": "Apply", "fieldsV1": {
			"f:metadata": {"f:finalizers": {"v:\"a\"": {}}},
			"f:spec": {"f:containers": {"k:{\"name\":\"app\"}": {".": {}, "f:image": {}, "f:args": {}, "f:ports": {"k:{\"port\":80}": {".": {}, "f:name": {}}}}}}}},
		{"manager": "kubectl", "operation": "Update", "fieldsV1": {"f:spec": {"f:replicas": {}}}}]},
		"spec": {"replicas": 5, "containers": [{"name": "sidecar", "image": "proxy"}, {"name": "app", "image": "app:1", "args": ["x"], "ports": [{"port": 80, "name": "http"}]}]}}`
	read := func(text string) *unstructured.Unstructured {
		obj := &unstructured.Unstructured{}
		require.NoError(t, json.Unmarshal([]byte(text), obj))
		return obj
	}
	for edit, want := range map[[2]string]bool{
		{`"replicas": 5`, `"replicas": 2`}:    false,
		{`"proxy"`, `"other"`}:                false,
		{`["a", "b"]`, `["a"]`}:               false,
		{`"app:1"`, `"app:2"`}:                true,
		{`["x"]`, `["x", "y"]`}:               true,
		{`"http"`, `"web"`}:                   true,
		{`"port": 80,`, `"port": 81,`}:        true,
		{`["a", "b"]`, `["b"]`}:               true,
		{`"name": "app",`, `"name": "main",`}: true,
	} {
		assert.Equal(t, want, AltersOwned(read(stored), read(strings.Replace(stored, edit[0], edit[1], 1)), KustomizeManager), edit)
	}
}

func TestARefusalIsReadBackFromFluxsMessage(t *testing.T) {
	edits := []model.Edit{
		model.EditOf(model.VerbDelete, model.NamespaceRef("shop")),
		model.EditOf(model.VerbDelete, model.Ref{Kind: model.KindSecret, Key: model.Key{Namespace: "shop", Name: "token"}}),
		{Verb: model.VerbChange, Object: model.Ref{Kind: "Role", Key: model.Key{Namespace: "shop", Name: "system:reader"}}, Detail: "1.x || 2.x -> 3.x"},
	}
	message := "delete failed, errors: "
	for _, edit := range edits {
		cause := &model.Cause{Reason: model.ReasonFrozen, Object: model.NamespaceRef("shop"), Message: "all is immutable", Refusal: &model.Refusal{Namespace: "shop"}}
		message += `admission webhook "guard-prunes.kustomizations.fluxwave.dev" denied the request: ` + SpellRefusal(edit, cause) + ";"
	}
	assert.Equal(t, model.Refused{Edits: edits}, ParseRefused(message))
	assert.NotContains(t, message, "immutable")
	assert.True(t, ParseRefused(`failed calling webhook "guard-values.fluxwave.dev": connection refused`).Unanswered)
	assert.True(t, ParseRefused(`failed calling webhook "release.fluxwave.dev": connection refused`).Unanswered)
	assert.False(t, ParseRefused(`failed calling webhook "validate.kyverno.svc": fluxwave`).Any())
}
