//go:build e2e

package e2e

import (
	"context"

	"github.com/stretchr/testify/require"

	"github.com/fluxwave/fluxwave/e2e/plane"
)

// useKustomizeShard gives the story's Kustomizations a controller of their own, which has Flux's default of four workers.
func (s *story) useKustomizeShard(flags ...string) {
	s.Helper()
	if !plane.Existing() {
		s.startShard(cluster.KustomizeController, "kustomizations", flags)
		s.kustomizationLabels = map[string]string{plane.ShardLabel: s.ns}
	}
}

// useHelmShard gives the story's releases a controller of their own, which it may restart.
func (s *story) useHelmShard(flags ...string) *plane.Process {
	s.Helper()
	needsLocalPlane(s.T)
	s.releaseLabels = map[string]string{plane.ShardLabel: s.ns}
	return s.startShard(cluster.HelmController, "helmreleases", flags)
}

func (s *story) startShard(first *plane.Process, resource string, flags []string) *plane.Process {
	s.Helper()
	controller := cluster.NewShard(first, s.ns, flags...)
	require.NoError(s, controller.Start(s.ctx))
	s.Cleanup(func() {
		defer controller.Kill()
		s.ctx = context.Background() // The story's own has ended.
		if !s.Failed() {
			s.mustRun("", "kubectl", "delete", resource, "--all")
		}
	})
	return controller
}
