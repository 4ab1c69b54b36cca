//go:build e2e

package e2e

import (
	"github.com/stretchr/testify/require"

	"github.com/fluxwave/fluxwave/e2e/plane"
)

// useKustomizeShard gives the story's Kustomizations a controller of their own, which has Flux's default of four workers.
func (s *story) useKustomizeShard(flags ...string) {
	s.Helper()
	if !plane.Existing() {
		s.startShard(cluster.KustomizeController, flags)
		s.kustomizationLabels = map[string]string{plane.ShardLabel: s.ns}
	}
}

// useHelmShard gives the story's releases a controller of their own, which it may restart.
func (s *story) useHelmShard(flags ...string) *plane.Process {
	s.Helper()
	needsLocalPlane(s.T)
	s.releaseLabels = map[string]string{plane.ShardLabel: s.ns}
	return s.startShard(cluster.HelmController, flags)
}

func (s *story) startShard(first *plane.Process, flags []string) *plane.Process {
	s.Helper()
	controller := cluster.NewShard(first, s.ns, flags...)
	require.NoError(s, controller.Start(s.ctx))
	s.Cleanup(controller.Kill)
	return controller
}
