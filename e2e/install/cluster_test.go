//go:build e2e

// Package install tests the life of an installation. The tests take turns on an
// empty control plane, since each installs, breaks or removes fluxwave itself.
package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
)

var (
	// program is the fluxwave under test.
	program string
	shared  *plane.Plane
	reset   func(context.Context) error
)

func TestMain(m *testing.M) {
	if err := plane.With(context.Background(), plane.Start, func(ctx context.Context, p *plane.Plane) (err error) {
		shared = p
		if reset, err = p.Mark(ctx); err != nil {
			return err
		}
		if program, err = plane.Fluxwave(ctx); err == nil && m.Run() != 0 {
			return errors.New("a test failed")
		}
		return err
	}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type cluster struct {
	*plane.Plane
	t       *testing.T
	service *service
	pods    int
}

func newCluster(t *testing.T) *cluster {
	t.Cleanup(func() { assert.NoError(t, reset(context.Background())) })
	return &cluster{Plane: shared, t: t, service: newService(t)}
}

func (c *cluster) eventually(condition func(t *assert.CollectT)) {
	c.t.Helper()
	require.EventuallyWithT(c.t, condition, time.Minute, 50*time.Millisecond)
}

// try runs a program as the administrator, in the top folder of the checkout.
func (c *cluster) try(path string, args ...string) (string, error) {
	cmd := c.Command(c.t.Context(), path, args...)
	cmd.Dir = plane.Root()
	cmd.Env = append(cmd.Env, "HOME="+c.Dir, "PATH="+filepath.Dir(plane.Tool("kubectl"))+string(os.PathListSeparator)+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (c *cluster) run(path string, args ...string) string {
	c.t.Helper()
	out, err := c.try(path, args...)
	require.NoError(c.t, err, out)
	return out
}

// begin starts a tool that waits for the test to play the kubelet.
func (c *cluster) begin(tool string, args ...string) (wait func()) {
	var out string
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		out, err = c.try(plane.Tool(tool), args...)
	}()
	c.t.Cleanup(func() {
		if <-done; c.t.Failed() {
			c.t.Logf("%s %s:\n%s", tool, args[0], out)
		}
	})
	return func() {
		c.t.Helper()
		<-done
		require.NoError(c.t, err, out)
	}
}

func (c *cluster) kubectl(args ...string) string {
	c.t.Helper()
	return c.run(plane.Tool("kubectl"), args...)
}

func (c *cluster) apply(objects ...client.Object) {
	c.t.Helper()
	for _, object := range objects {
		_, err := c.Apply(c.t.Context(), object)
		require.NoError(c.t, err, object.GetName())
	}
}

func (c *cluster) applyYAML(manifests string) {
	c.t.Helper()
	file := filepath.Join(c.t.TempDir(), "manifests.yaml")
	require.NoError(c.t, os.WriteFile(file, []byte(manifests), 0o600))
	c.kubectl("apply", "--server-side", "--validate=strict", "-f", file)
}

// installBase applies the kustomize base, and starts no pod.
func (c *cluster) installBase() {
	c.t.Helper()
	c.kubectl("apply", "--server-side", "--validate=strict", "-k", "manifests/base")
	c.route()
}

func docBlock(t *testing.T, page, heading string) string {
	block, err := plane.DocBlock(page, heading)
	require.NoError(t, err)
	return block
}
