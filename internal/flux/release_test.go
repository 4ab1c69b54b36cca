package flux

import (
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/fluxwave/fluxwave/internal/order/model"
)

// Each release is at generation 2.
func TestPhase(t *testing.T) {
	const reconciling = `{type: Reconciling, status: "True", reason: Progressing}`
	for name, tc := range map[string]struct {
		status    string
		phase     model.Phase
		failure   model.Failure
		exhausted bool
	}{
		"new":         {status: `{observedGeneration: -1}`, phase: model.PhaseQueued},
		"ready":       {status: `{observedGeneration: 2, conditions: [{type: Ready, status: "True"}]}`, phase: model.PhaseReady},
		"stale Ready": {status: `{observedGeneration: 1, conditions: [{type: Ready, status: "True", observedGeneration: 2}]}`, phase: model.PhaseQueued},
		"in a pass":   {status: `{observedGeneration: 2, conditions: [{type: Ready, status: "True"}, ` + reconciling + `]}`, phase: model.PhaseActing},
		"polling": {status: `{conditions: [{type: Ready, status: "False", reason: DependencyNotReady, observedGeneration: 2}, ` + reconciling + `]}`,
			phase: model.PhaseWaiting},
		"still at the gate": {status: `{conditions: [{type: Ready, status: "False", reason: DependencyNotReady, observedGeneration: 2,
			message: "unable to get 'shop/held-by-fluxwave' dependency"}]}`, phase: model.PhaseQueued},
		"an earlier generation's failure": {status: `{observedGeneration: 1, lastAttemptedGeneration: 1, conditions: [
			{type: Ready, status: "False", reason: UpgradeFailed, observedGeneration: 2}]}`, phase: model.PhaseQueued},
		"missing values": {status: `{conditions: [{type: Ready, status: "False", reason: ValuesError, observedGeneration: 2}]}`,
			phase: model.PhaseFailed, failure: model.FailedBeforeHelm},
		"rolled back": {status: `{observedGeneration: 2, lastAttemptedGeneration: 2, conditions: [{type: Stalled, status: "True"},
			{type: Ready, status: "False", reason: RollbackSucceeded}, {type: Released, status: "False", reason: UpgradeFailed},
			{type: Remediated, status: "True", reason: RollbackSucceeded}]}`, phase: model.PhaseFailed, failure: model.RolledBack, exhausted: true},
		"Stalled, and then met a dependency": {status: `{observedGeneration: 2, lastAttemptedGeneration: 2, lastAttemptedReleaseAction: install,
			installFailures: 1, conditions: [{type: Ready, status: "False", reason: DependencyNotReady}, {type: Released, status: "False", reason: InstallFailed}]}`,
			phase: model.PhaseWaiting, failure: model.FailedInstall, exhausted: true},
	} {
		t.Run(name, func(t *testing.T) {
			hr := &helmv2.HelmRelease{}
			hr.Generation = 2
			decode(t, tc.status, &hr.Status)
			r := Release(hr)
			assert.Equal(t, tc.phase, r.Phase)
			assert.Equal(t, tc.failure, r.Failure)
			assert.Equal(t, tc.exhausted, r.Exhausted)
		})
	}
}

func TestWhenAPassIsOutdated(t *testing.T) {
	const acting = `{type: Ready, status: Unknown}, {type: Reconciling, status: "True", reason: Progressing`
	for conditions, want := range map[string]bool{
		acting + `, observedGeneration: 3}`:                    true,
		acting + `, observedGeneration: 4}`:                    false,
		`{type: Ready, status: "True", observedGeneration: 3}`: false,
	} {
		hr := &helmv2.HelmRelease{}
		hr.Generation = 4
		decode(t, "["+conditions+"]", &hr.Status.Conditions)
		assert.Equal(t, want, Release(hr).PassIsOutdated, conditions)
	}
}

func TestAKustomizationsHistoryTellsOfAFailedApply(t *testing.T) {
	for status, want := range map[string]bool{"ReconciliationFailed": true, "HealthCheckFailed": false, "ReconciliationSucceeded": false} {
		ks := &kustomizev1.Kustomization{}
		decode(t, `{conditions: [{type: Ready, status: "False", reason: DependencyNotReady}], history: [{lastReconciledStatus: `+status+`}]}`, &ks.Status)
		assert.Equal(t, want, model.Observation{Initial: true}.Kustomization(nil, Kustomization(ks)).FailedToApply(), status)
	}
}

func TestWhenAHoldIsInEffect(t *testing.T) {
	const gate = `{type: Ready, status: "False", reason: DependencyNotReady, message: "unable to get 'shop/held-by-fluxwave' dependency"`
	const reconciling = `{type: Ready, status: "True"}, {type: Reconciling, status: "True", reason: Progressing`
	for conditions, want := range map[string]bool{
		`{type: Ready, status: "True"}`:                      false,
		gate + `, observedGeneration: 2}`:                    false,
		gate + `, observedGeneration: 4}`:                    true,
		reconciling + `, message: Fulfilling prerequisites}`: false,
		reconciling + `, message: "Running 'test' action"}`:  true,
	} {
		hr := &helmv2.HelmRelease{}
		hr.Generation = 4
		decode(t, "["+conditions+"]", &hr.Status.Conditions)
		assert.Equal(t, want, holdInEffect(hr), conditions)
	}
}

func decode(t *testing.T, text string, into any) {
	t.Helper()
	require.NoError(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "\t", " ")), into))
}

func TestAChartTemplateMatchesItsHelmChartWithTheDefaults(t *testing.T) {
	hr, chart := &helmv2.HelmRelease{}, &sourcev1.HelmChart{}
	decode(t, `{metadata: {namespace: shop, name: app}, spec: {chart: {spec: {chart: a, sourceRef: {kind: HelmRepository, namespace: flux, name: r}}}}}`, hr)
	decode(t, `{metadata: {namespace: flux, name: shop-app}, spec: {chart: a, version: "*", reconcileStrategy: ChartVersion,
		sourceRef: {kind: HelmRepository, name: r}}}`, chart)
	assert.Equal(t, Source(chart).Ref, Release(hr).Source)
	assert.Equal(t, Source(chart).Spec, Release(hr).ChartSpec)
}

func TestWhichVersionsFloat(t *testing.T) {
	for version, floats := range map[string]bool{
		"1.2.3": false, "v1.2.3": false, "=1.2.3-rc.1": false, "": true, "*": true, "1.2": true, "1.x": true, "^1.2.3": true, "1.2.3 || 2.0.0": true,
	} {
		assert.Equal(t, floats, Source(&sourcev1.HelmChart{Spec: sourcev1.HelmChartSpec{Version: version}}).Floats, version)
	}
}

func TestAttempt(t *testing.T) {
	for revision, want := range map[string]string{
		"1.2.3@sha256:abc": "sha256:abc", "1.2.3_b@sha256:abc": "sha256:abc", "latest@sha256:abc": "latest@sha256:abc",
		"sha256:abc": "sha256:abc", "1.2.3": "1.2.3", "build-5": "",
	} {
		assert.Equal(t, want, Attempt(model.KindExternalArtifact, revision), revision)
	}
}

func TestACheckThatWasCancelledIsNoCheck(t *testing.T) {
	for message, want := range map[string]model.Stage{"checking r1": model.StageChecking, "building r2": model.StageApplying} {
		ks := &kustomizev1.Kustomization{}
		decode(t, `{conditions: [{type: Ready, status: Unknown}, {type: Healthy, status: Unknown, message: checking r1},
			{type: Reconciling, status: "True", reason: Progressing, message: `+message+`}]}`, &ks.Status)
		assert.Equal(t, want, Kustomization(ks).Stage)
	}
}

func TestOnlyAReleaseThatIsKnownToRestMayBeAsked(t *testing.T) {
	conditions := func(ready, reconciling string) string {
		return `observedGeneration: 2, lastAttemptedGeneration: 2, conditions: [{type: Ready, status: "False", ` + ready + `}, {type: Reconciling, status: "True", ` + reconciling + `}]`
	}
	const inAPass, failed = "reason: Progressing", "reason: UpgradeFailed"
	for status, rests := range map[string]bool{
		conditions("reason: ValuesError", inAPass):                                                true,
		conditions("reason: PendingRelease", inAPass):                                             false,
		conditions("reason: NotKnownYet", inAPass):                                                false,
		conditions(failed, inAPass):                                                               true,
		conditions(failed, inAPass) + ", upgradeFailures: 1":                                      false,
		conditions(failed, "reason: ProgressingWithRetry, message: retrying after 5m"):            true,
		conditions(failed, "reason: ProgressingWithRetry, message: a rollback follows"):           false,
		conditions("reason: DependencyNotReady, message: in any words shop/db isn't up", inAPass): true,
		conditions("reason: DependencyNotReady, message: something isn't up", inAPass):            false,
	} {
		hr := &helmv2.HelmRelease{Spec: helmv2.HelmReleaseSpec{DependsOn: []helmv2.DependencyReference{{Name: "db"}}}}
		hr.Generation = 2
		decode(t, "{"+status+"}", &hr.Status)
		r := Release(hr)
		assert.Equal(t, rests, !r.MayAct && r.Phase != model.PhaseActing, status)
	}
}
