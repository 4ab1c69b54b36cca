//go:build e2e

package e2e

import (
	"context"
	"encoding/pem"
	"net/http/httptest"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// stallPass has helm-controller begin a pass over a release, and keeps it at its
// first write of the status: it has read the release, but not yet the chart.
func (s *story) stallPass(name string) (resume func()) {
	s.Helper()
	var probed, stalled atomic.Bool
	resumed := make(chan struct{})
	clientConfig := s.serveWebhook(func(_ context.Context, req admission.Request) admission.Response {
		if *req.DryRun {
			probed.Store(true)
		} else if req.Name == name {
			stalled.Store(true)
			<-resumed
		}
		return admission.Allowed("")
	})

	configuration := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: s.ns}, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: "stall.e2e.fluxwave.dev", AdmissionReviewVersions: []string{"v1"}, TimeoutSeconds: new(int32(30)),
		SideEffects: new(admissionv1.SideEffectClassNone), FailurePolicy: new(admissionv1.Ignore),
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: s.ns}},
		ClientConfig:      clientConfig,
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Update},
			Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"helmreleases/status"}},
		}},
	}}}
	s.apply(configuration)
	s.Cleanup(func() { assert.NoError(s, cluster.Client.Delete(context.Background(), configuration)) })
	s.await("the rule counts", func() bool {
		err := cluster.Client.Status().Patch(s.ctx, s.named(name), client.RawPatch(types.MergePatchType, []byte(`{"status": {"failures": 1}}`)), client.DryRunAll)
		return err == nil && probed.Load()
	})

	s.request(s.named(name))
	s.await("the pass is stalled", stalled.Load)
	return sync.OnceFunc(func() { close(resumed) })
}

// serveWebhook runs an admission webhook until the story ends.
func (s *story) serveWebhook(handle admission.HandlerFunc) admissionv1.WebhookClientConfig {
	server := httptest.NewTLSServer(&admission.Webhook{Handler: handle})
	s.Cleanup(server.Close)
	return admissionv1.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}
}
