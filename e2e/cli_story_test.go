//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"strings"
	"sync"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/stretchr/testify/require"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/cli/render"
)

var cliBinary = sync.OnceValues(func() (string, error) { return plane.Fluxwave(context.Background()) })

// cliRun is one run of the command line.
type cliRun struct {
	s              *story
	cmd            *exec.Cmd
	stdout, stderr cliOutput
}

// cliOutput can be read while the command writes it.
type cliOutput struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *cliOutput) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *cliOutput) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

// cliCommand prepares a run with these arguments and no others.
func (s *story) cliCommand(args ...string) *cliRun {
	s.Helper()
	path, err := cliBinary()
	require.NoError(s, err)
	run := &cliRun{s: s, cmd: cluster.Command(s.ctx, path, args...)}
	run.cmd.Stdout, run.cmd.Stderr = &run.stdout, &run.stderr
	return run
}

func (r *cliRun) in(dir string) *cliRun {
	r.cmd.Dir = dir
	return r
}

func (r *cliRun) reading(stdin string) *cliRun {
	r.cmd.Stdin = strings.NewReader(stdin)
	return r
}

func (r *cliRun) start() *cliRun {
	r.s.Helper()
	require.NoError(r.s, r.cmd.Start())
	return r
}

// run is start and exits, and returns what was printed.
func (r *cliRun) run(code int) (stdout, stderr string) {
	r.s.Helper()
	r.start().exits(code)
	return r.stdout.String(), r.stderr.String()
}

// cliStart runs fluxwave in the story's namespace.
func (s *story) cliStart(args ...string) *cliRun {
	s.Helper()
	return s.cliCommand(append(args, "--namespace", s.ns)...).start()
}

// cli runs fluxwave to its end, which must be this exit code.
func (s *story) cli(code int, args ...string) *cliRun {
	s.Helper()
	return s.cliStart(args...).exits(code)
}

func (r *cliRun) exits(code int) *cliRun {
	r.s.Helper()
	_ = awaitExit(r.cmd)
	r.s.Logf("fluxwave %s\n%s%s", strings.Join(r.cmd.Args[1:], " "), &r.stdout, &r.stderr)
	require.Equal(r.s, code, r.cmd.ProcessState.ExitCode())
	return r
}

func (r *cliRun) awaitOutput(text string) {
	r.s.Helper()
	r.s.await("fluxwave prints "+text, func() bool { return strings.Contains(r.stdout.String()+r.stderr.String(), text) })
}

// document decodes the output of -o json, and indexes its releases by name.
func (r *cliRun) document() (document render.Document, releases map[string]render.Release) {
	r.s.Helper()
	require.NoError(r.s, json.Unmarshal([]byte(r.stdout.String()), &document))
	releases = map[string]render.Release{}
	for _, release := range document.Releases {
		releases[release.Name] = release
	}
	return document, releases
}

// asTenant returns the flag for a user who may do this to the story's releases, and nothing else.
func (s *story) asTenant(verbs ...string) string {
	s.Helper()
	group, user := helmv2.GroupVersion.Group, s.ns+"-tenant"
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
