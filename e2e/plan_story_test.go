//go:build e2e

package e2e

import (
	"os/exec"
	"strings"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
)

// These serve the stories of plan, check and teardown.

// planRun is one run of the program. Its output can be read while it runs.
type planRun struct {
	*exec.Cmd
	stdout, stderr cliOutput
}

func (s *story) planStart(stdin string, args ...string) *planRun {
	s.Helper()
	path, err := cliBinary()
	require.NoError(s, err)
	run := &planRun{Cmd: cluster.Command(s.ctx, path, args...)}
	run.Stdin, run.Stdout, run.Stderr = strings.NewReader(stdin), &run.stdout, &run.stderr
	require.NoError(s, run.Start())
	return run
}

// planEnd waits for a run to end with this exit code.
func (s *story) planEnd(run *planRun, code int) (stdout, stderr string) {
	s.Helper()
	err := awaitExit(run.Cmd)
	require.Equal(s, code, run.ProcessState.ExitCode(), "%v: %v\n%s%s", run.Args, err, &run.stdout, &run.stderr)
	return run.stdout.String(), run.stderr.String()
}

func (s *story) planRun(code int, args ...string) (stdout, stderr string) {
	s.Helper()
	return s.planEnd(s.planStart("", args...), code)
}

// planTenant returns the flag for a user who may do this to the story's releases, and nothing else.
func (s *story) planTenant(verbs ...string) string {
	s.Helper()
	const group = "helm.toolkit.fluxcd.io"
	user := s.ns + "-tenant"
	s.apply(
		&rbacv1.Role{ObjectMeta: s.meta(user), Rules: []rbacv1.PolicyRule{{APIGroups: []string{group}, Resources: []string{"helmreleases"}, Verbs: verbs}}},
		&rbacv1.RoleBinding{
			ObjectMeta: s.meta(user), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: user},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
		})
	s.await("the tenant has the rights", func() bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               user,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: s.ns, Group: group, Resource: "helmreleases", Verb: verbs[len(verbs)-1]},
		}}
		return cluster.Client.Create(s.ctx, review) == nil && review.Status.Allowed
	})
	return "--as=" + user
}
