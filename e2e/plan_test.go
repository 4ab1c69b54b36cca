//go:build e2e

package e2e

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxwave/fluxwave/internal/cli/plan"
)

func TestPlanIsTheSameFromTheClusterAndFromFiles(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	app, db, job := s.release("app", wave(1)), s.release("db", wave(0)), s.release("job", dependsOn("app"))
	s.apply(db, app, job)
	want := s.ns + `
  STEP  WAVE  RELEASE
  1     0     db
  2     1     app
  3     -     job      depends on app
`
	live, _ := s.cliCommand("plan", "-n", s.ns).run(0)
	assert.Equal(t, want, live)

	offline, notes := s.cliCommand("plan", "-f", "-", "--kubeconfig=absent").reading(string(s.yaml(app, db, job))).run(0)
	assert.Equal(t, want, offline)
	assert.Contains(t, notes, "taken as enabled")

	stored := s.mustRun("", "kubectl", "get", "helmreleases", "-o", "yaml")
	exported, _ := s.cliCommand("plan", "-f", "-").reading(stored).run(0)
	assert.Equal(t, want, exported, "the gate and the edges are not the author's")

	tenants, notes := s.cliCommand("plan", "-A", "-n", s.ns, s.asTenant("list", "watch")).run(0)
	assert.Equal(t, want, tenants)
	assert.Contains(t, notes, "You may read only namespace "+s.ns)
}

func TestPlanFailsForAProblem(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	app := s.release("app", dependsOn("db"))
	s.apply(app)

	out, _ := s.cliCommand("plan", "-n", s.ns, "-o", "json").run(1)
	var live plan.Plan
	require.NoError(t, json.Unmarshal([]byte(out), &live))
	require.Len(t, live.Problems, 1)
	assert.EqualValues(t, "MissingDependency", live.Problems[0].Reason)

	graph, problems := s.cliCommand("plan", "-f", "-", "-o", "mermaid").reading(string(s.yaml(app))).run(1)
	assert.Regexp(t, `^flowchart LR\n`, graph)
	assert.Regexp(t, `<stdin>:\d+: problem: \S+/app depends on \S+/db`, problems)
	s.cliCommand("plan", "-f", "-", "--allow-missing-dependencies").reading(string(s.yaml(app))).run(0)
}
