//go:build e2e

package chaos

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheJudgeFindsAWrongOrder(t *testing.T) {
	now := time.Now()
	db := &release{name: "db"}
	app := &release{name: "app", predecessors: []*release{db}}
	g := &graph{changes: []change{{release: db, count: 1, from: now, done: now}, {release: app, count: 1, from: now, done: now}}}
	judge := func(appBegun int64, warnings ...corev1.Event) error {
		return g.judgeOrder(g.changes[1], map[*release][]action{
			db:  {{inputs: inputs{spec: 1}, at: now, begun: 10, deployed: 20}},
			app: {{inputs: inputs{spec: 1}, at: now, begun: appBegun, deployed: 40}},
		}, warnings, &tally{})
	}
	warning := func(at time.Time) corev1.Event {
		return corev1.Event{InvolvedObject: corev1.ObjectReference{Name: "app"}, FirstTimestamp: metav1.NewTime(at), LastTimestamp: metav1.NewTime(at)}
	}
	require.NoError(t, judge(21))
	require.ErrorContains(t, judge(19), "with no Warning")
	require.NoError(t, judge(19, warning(now)))
	require.Error(t, judge(19, warning(now.Add(-time.Minute))), "it was about an earlier change")
}

func TestTheJudgeKnowsWhatEachHealthCheckPromises(t *testing.T) {
	now := time.Now()
	judge := func(check healthCheck, appBegan time.Duration, outages ...outage) error {
		db := &release{name: "db", check: check}
		app := &release{name: "app", predecessors: []*release{db}}
		g := &graph{cluster: &cluster{outages: outages}, changes: []change{{release: db, count: 1, from: now, done: now}, {release: app, count: 1, from: now, done: now}}}
		return g.judgeOrder(g.changes[1], map[*release][]action{
			db:  {{inputs: inputs{spec: 1}, at: now, begun: 10, deployed: 20}},
			app: {{inputs: inputs{spec: 1}, at: now.Add(appBegan), begun: 15, deployed: 40}},
		}, nil, &tally{})
	}
	failure := outage{killHelmController, now, now.Add(time.Second)}
	for _, check := range []healthCheck{waitsForAll, namesRelease, namesDeployment} {
		require.Error(t, judge(check, time.Hour, failure), check)
	}
	require.Error(t, judge(unchecked, 5*time.Second))
	require.Error(t, judge(unchecked, 5*time.Second, outage{killWebhooks, now, now.Add(time.Second)}))
	require.NoError(t, judge(unchecked, 5*time.Second, failure))
	require.NoError(t, judge(unchecked, fluxPoll))
}

func TestTheJudgeFindsARepeatedAction(t *testing.T) {
	now := time.Now()
	twice := []action{{revision: 1, at: now}, {revision: 2, at: now.Add(time.Minute)}}
	judge := func(fault string) error {
		g := &graph{cluster: &cluster{outages: []outage{{fault, now.Add(time.Second), now.Add(2 * time.Second)}}}}
		return g.judgeRepeats(&release{name: "app"}, twice, &tally{})
	}
	require.ErrorContains(t, judge(killWebhooks), "revision 2 of app repeats")
	require.NoError(t, judge(killHelmController))
}

func TestTheJudgeKnowsThatAControlFailsAnActionWhileTheWebhookIsDown(t *testing.T) {
	now := time.Now()
	judge := func(outcome string, began time.Duration) error {
		g := &graph{cluster: &cluster{outages: []outage{{killWebhooks, now, now.Add(2 * time.Second)}}}}
		failed := action{revision: 1, outcome: outcome, at: now.Add(began), deployed: never}
		return g.judgeRepeats(&release{name: "app"}, []action{failed, {revision: 2, at: now.Add(time.Minute)}}, &tally{})
	}
	require.NoError(t, judge(guardIsDown, time.Second))
	require.Error(t, judge(`failed calling webhook "values.fluxwave.dev"`, time.Second), "with no control")
	require.Error(t, judge("Upgrade complete", time.Second), "one that was deployed")
	require.Error(t, judge(guardIsDown, 3*time.Second), "after the outage")
}

func TestTheJudgeFindsAChangeThatWasNotApproved(t *testing.T) {
	now, app := time.Now(), &release{name: "app"}
	judge := func(approved time.Duration, upTo int) error {
		g := &graph{
			changes:   []change{{release: app, input: chart, count: 2, from: now}},
			approvals: []approval{{"app", inputs{chart: upTo}, now.Add(approved), now.Add(approved)}},
		}
		return g.judgeApproval(attempt{release: app, action: action{inputs: inputs{chart: 2}, at: now.Add(2 * time.Second)}})
	}
	require.NoError(t, judge(time.Second, 2))
	require.ErrorContains(t, judge(-time.Second, 2), "no approval")
	require.ErrorContains(t, judge(3*time.Second, 2), "no approval")
	require.ErrorContains(t, judge(time.Second, 1), "no approval", "it was for the chart before")
}

func TestTheJudgeFindsAnActionAfterAControlHasClosed(t *testing.T) {
	opening := time.Now().Truncate(time.Minute)
	var total tally
	judge := func(began time.Duration, outages ...outage) error {
		g := &graph{cluster: &cluster{outages: outages}, controlled: true, freezes: []closing{{opening.Add(time.Second), opening.Add(20 * time.Second)}}}
		return g.judgeClosings(attempt{release: &release{name: "app"}, action: action{at: opening.Add(began)}}, &total)
	}
	down := func(fault string) outage { return outage{fault, opening, opening.Add(8 * time.Second)} }
	require.NoError(t, judge(3*time.Second))
	require.NoError(t, judge(21*time.Second))
	require.NoError(t, judge(window+time.Second))
	require.NoError(t, judge(10*time.Second, down(killWebhooks)))
	require.Equal(t, tally{afterFreeze: 2 * time.Second, afterWindow: time.Second}, total)

	require.ErrorContains(t, judge(10*time.Second), "after a freeze")
	require.ErrorContains(t, judge(10*time.Second, down(killWatcher)), "after a freeze")
	require.ErrorContains(t, judge(19*time.Second, down(killWebhooks)), "after a freeze")
	require.ErrorContains(t, judge(55*time.Second), "after its window")
}

func TestTheJudgeCountsTheSlots(t *testing.T) {
	db, cache, queue := &release{name: "db"}, &release{name: "cache"}, &release{name: "queue"}
	app := &release{name: "app", predecessors: []*release{db, cache, queue}}
	ran := func(r *release, begun, ended int64) attempt {
		return attempt{release: r, action: action{begun: begun, ended: ended, deployed: ended}, next: never}
	}
	failed := func(r *release, begun, fixed int64) attempt {
		return attempt{release: r, action: action{broken: true, begun: begun, ended: begun + 1, deployed: never}, next: fixed}
	}
	judge := func(attempts ...attempt) error { return judgeSlots(attempts[len(attempts)-1], attempts) }
	require.NoError(t, judge(ran(db, 1, 4), ran(cache, 2, 9), ran(queue, 5, 9)))
	require.Error(t, judge(ran(db, 1, 9), ran(cache, 2, 9), ran(queue, 5, 9)))
	require.Error(t, judge(failed(db, 1, never), ran(cache, 3, 9), ran(queue, 5, 9)), "a failure keeps its slot")
	require.NoError(t, judge(failed(db, 1, 3), ran(cache, 3, 9), ran(queue, 5, 9)), "until its fix")
	require.NoError(t, judge(failed(app, 1, never), ran(cache, 3, 9), ran(queue, 5, 9)), "a predecessor can use it")
	require.Error(t, judge(failed(app, 1, never), failed(db, 3, never), failed(cache, 5, never), ran(queue, 7, 9)), "but only one")
}
