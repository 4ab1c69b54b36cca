package plane

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// kustomize-controller purges its temporary folder as it starts, with any build that is under way there.
func TestAShardHasATemporaryFolderOfItsOwn(t *testing.T) {
	p := &Plane{Dir: t.TempDir()}
	first := p.NewProcess("controller", "sh", "")
	for _, process := range []*Process{first, p.NewShard(first, "shard")} {
		process.Args = []string{"-c", `ls "$TMPDIR" && mkdir "$TMPDIR/build"`}
		require.NoError(t, process.Launch())
		require.Eventually(t, process.Exited, time.Minute, time.Millisecond)
		found, err := os.ReadFile(process.LogPath)
		require.NoError(t, err)
		require.NotContains(t, string(found), "build")
	}
}
