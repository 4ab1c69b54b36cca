package check

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/internal/hold"
)

const (
	// probeName is the probe's name and its bad wave.
	probeName = "fluxwave-check"
	// maxProbes bounds the search for a namespace in which the user may create a release.
	maxProbes = 20
)

// probe is a dry run of a release that the webhook can't let pass unchanged. In
// an enabled namespace it refuses the wave, before any policy of the cluster's
// can object. In any other it removes the command.
type probe struct {
	// namespace is empty if there was none to try.
	namespace string
	// enabled is true if the namespace is known to be.
	enabled bool
	// stripped is true if the reply lacks the command.
	stripped bool
	err      error
}

func (p probe) refused() bool {
	return p.err != nil && strings.Contains(p.err.Error(), fmt.Sprintf("%s: %q", hold.KeyWave, probeName))
}

// unreached is true if the API server says that its call to us failed.
func (p probe) unreached() bool {
	return apierrors.IsInternalError(p.err) && hold.IsUnreached(p.err.Error())
}

func (f *facts) sendProbe(ctx context.Context, c client.Client) (p probe) {
	candidates := f.probeCandidates()
	for _, p = range candidates[:min(len(candidates), maxProbes)] {
		release := &helmv2.HelmRelease{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: p.namespace, GenerateName: probeName + "-",
				Annotations: map[string]string{hold.KeyWave: probeName, hold.KeyLeave: "true"},
			},
			Spec: helmv2.HelmReleaseSpec{
				Interval: metav1.Duration{Duration: time.Hour},
				ChartRef: &helmv2.CrossNamespaceSourceReference{Kind: sourcev1.HelmChartKind, Name: probeName},
			},
		}
		err := c.Create(ctx, release, client.DryRunAll)
		_, kept := release.Annotations[hold.KeyLeave]
		p.err, p.stripped = err, err == nil && !kept
		if p.refused() || !apierrors.IsForbidden(err) {
			break
		}
	}
	return p
}

// probeCandidates returns the enabled namespaces, or if there is none, the others.
func (f *facts) probeCandidates() (candidates []probe) {
	if f.namespaces.err != nil && f.only != "" && !f.namespaces.absent() {
		return []probe{{namespace: f.only}}
	}
	for _, ns := range f.namespaces.value {
		if ns.Status.Phase != corev1.NamespaceTerminating && !f.excluded(ns) {
			candidates = append(candidates, probe{namespace: ns.Name, enabled: isEnabled(ns)})
		}
	}
	if slices.ContainsFunc(candidates, func(p probe) bool { return p.enabled }) {
		return slices.DeleteFunc(candidates, func(p probe) bool { return !p.enabled })
	}
	return candidates
}

const cureInstall = "Install fluxwave, or apply its manifests again."

func (f *facts) judgeWebhook() []Result {
	if f.mutating.absent() {
		return failed(cureInstall, "there is no MutatingWebhookConfiguration %s, so no change is held", configurationName)
	}
	results := append(f.judgeProbe(), f.judgeEntries()...)
	if f.validating.absent() {
		results = append(results, failed(cureInstall,
			"there is no ValidatingWebhookConfiguration %s, so new charts, new values and deletions aren't ordered", configurationName)...)
	}
	return results
}

func (f *facts) judgeProbe() []Result {
	p := f.probe
	switch {
	case p.refused(), p.stripped && !p.enabled:
		return ok("it answered a dry run in namespace %s", p.namespace)
	case p.unreached() && strings.Contains(p.err.Error(), "x509"):
		return failed(fmt.Sprintf("Make the caBundle of both webhook configurations hold the CA of the certificate that %s/%s serves, and see that it is for the Service's name.",
			f.home, webhookName), "the API server doesn't trust it, so changes to releases are refused: %v", p.err)
	case p.unreached():
		return failed(f.cureReach(p.err.Error()), "the API server can't reach it, so changes to releases are refused: %v", p.err)
	case isAbsent(f.releaseAPI):
		return unknown("Install Flux first.", "there are no HelmReleases to try it on")
	case p.namespace == "":
		return unknown("Name an enabled namespace with -n.", "found no namespace to try it in")
	case apierrors.IsForbidden(p.err) && strings.Contains(p.err.Error(), "cannot create resource"):
		return unknown("Name an enabled namespace in which you may with -n. Nothing is stored.",
			"you may not create HelmReleases in %s, even as a dry run", p.namespace)
	case p.err != nil:
		return unknown("Try another namespace with -n.", "the dry run in %s was stopped by something else: %v", p.namespace, p.err)
	default:
		return failed(f.cureReach(""), "a dry run in namespace %s passed without it, so changes go through in no order", p.namespace)
	}
}
