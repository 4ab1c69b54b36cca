//go:build e2e

package e2e

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxwave/fluxwave/e2e/plane"
)

// Each of these stories stands in the file of its subject.

func TestAcrossAnOutage(t *testing.T) {
	if plane.Existing() { // The others are skipped there.
		t.Run("a hundred releases cause one refresh", aHundredReleasesCauseOneRefresh)
	}
	ofTheWatcher := stage{[]*plane.Process{cluster.Watcher}, map[string]func(*testing.T, outage){
		"more Kustomizations wait than there are workers": moreKustomizationsWaitThanThereAreWorkers,
		"the command line works":                          theCLIWorksWhileTheWatcherIsDown,
		"a health check is ended once it would pass":      aHealthCheckIsEndedOnceItWouldPass,
	}}
	ofBoth := stage{[]*plane.Process{cluster.Webhook, cluster.Watcher}, map[string]func(*testing.T, outage){
		"an approval comes before the turn":   anApprovalComesBeforeTheTurn,
		"a later change needs a new approval": aLaterChangeNeedsANewApproval,
		"a freeze lets Helm finish":           aFreezeLetsHelmFinish,
		"a slip holds":                        aSlipHolds,
		"a health check times out meanwhile":  aHealthCheckTimesOutMeanwhile,
		"a skip needs the webhook":            aSkipNeedsTheWebhook,
		"controls add up":                     controlsAddUp,
		"a window is changed meanwhile":       aWindowIsChangedMeanwhile,

		"every way round a control takes the verb": everyWayRoundAControlTakesTheVerb,

		"two at a time":                 twoAtATime,
		"a bad change reaches one":      aBadChangeReachesOne,
		"an umbrella needs no slot":     anUmbrellaNeedsNoSlot,
		"who keeps no slot":             whoKeepsNoSlot,
		"a predecessor mends a failure": aPredecessorMendsAFailure,

		"a stalled release gets one fresh attempt": aStalledReleaseGetsOneFreshAttempt,

		// This one fills the controllers' queues, which a story about timing couldn't bear.
		"a hundred releases cause one refresh": beforehand(aHundredReleasesCauseOneRefresh),
	}}
	ofTheWebhook := stage{[]*plane.Process{cluster.Webhook}, map[string]func(*testing.T, outage){
		"without the webhook only changes to releases are refused": onlyChangesToReleasesAreRefused,
		"a chart that gets past the webhook is reported":           aChartThatGetsPastTheWebhookIsReported,
		"and needs a new approval":                                 aChartThatGetsPastTheWebhookNeedsANewApproval,
		"nothing gets past a control":                              nothingGetsPastAControlWhileTheWebhookIsDown,
		"a commit applies at once or when the webhook is back":     aCommitAppliesAtOnceOrWhenTheWebhookIsBack,
		"a Helm action that fails for it is repeated":              aHelmActionThatFailsForWantOfTheWebhookIsRepeated,
		"an observed namespace is only watched":                    anObservedNamespaceIsOnlyWatched,
		"check finds the webhook down":                             checkFindsTheWebhookDown,
	}}
	shareOutage(t, ofTheWatcher, ofBoth, ofTheWebhook)
}

// No story minds the settings that are there for another.
func TestWithOtherSettings(t *testing.T) {
	s := newStory(t)
	s.turnSecretsOff("webhook.failurePolicy=Ignore")
	controller, address, err := cluster.StartNotificationController(context.Background())
	require.NoError(t, err)
	defer controller.Kill()
	s.reconfigure(cluster.Webhook, "--events-addr="+address)
	s.reconfigure(cluster.Watcher, "--events-addr="+address, "--stuck-after=1s", "--settle-timeout=3s", "--kustomizations=false")

	shareOutage(t, stage{[]*plane.Process{cluster.Webhook}, map[string]func(*testing.T, outage){
		"an Alert delivers approvals and skips":         anAlertDeliversApprovalsAndSkips,
		"and Warnings":                                  func(t *testing.T, others outage) { anAlertDeliversWarnings(t, controller, others) },
		"the policy holds while the webhook is ignored": thePolicyHoldsWhileTheWebhookIsDownAndIgnored,
		"a lasting hold is reported as stuck":           beforehand(aLastingHoldIsReportedAsStuck),
		"values that never stop changing go":            beforehand(valuesThatNeverStopChangingAreDeployed),
		"no Kustomization is woken":                     beforehand(func(t *testing.T) { assert.Empty(t, newStory(t).awaitWoken()) }),
		"a Secret that was never held is reported":      beforehand(aSecretThatWasNeverHeldIsReported),
		"a changed Secret is not current":               beforehand(func(t *testing.T) { newStory(t).assertAChangedSecretIsNotCurrent() }),
		"nor where the namespace is not enabled":        beforehand(func(t *testing.T) { newPlainStory(t).assertAChangedSecretIsNotCurrent() }),
	}})
}

// These stories can't run beside the others, but don't mind each other.
func TestOnAQuietCluster(t *testing.T) {
	sideBySide(t, map[string]func(*testing.T){
		"a soak and an optional release survive a restart": soakAndOptionalSurviveARestart,
		"what fluxwave learns of Secrets":                  whatFluxwaveLearnsOfSecrets,
		"what a user may not read is not called missing":   theCLIDoesNotCallAKustomizationMissingThatItMayNotRead,
	})
}
