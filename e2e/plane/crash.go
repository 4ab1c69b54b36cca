package plane

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// launcher notes the API server's process ID and flags, which envtest keeps to itself. It also
// turns envtest's request to end into a kill, since an orderly end waits for every open watch.
const launcher = `#!/bin/sh
nice -n "${` + nicenessVariable + `:-0}" "$0.real" "$@" &
trap 'kill -KILL $!; wait' TERM
printf '%s\n' $! "$@" > "$0.started"
wait
`

func (p *Plane) useLauncher(api *envtest.APIServer) error {
	api.Path = filepath.Join(p.Dir, "kube-apiserver")
	if err := os.Symlink(Tool("kube-apiserver"), api.Path+".real"); err != nil {
		return err
	}
	return os.WriteFile(api.Path, []byte(launcher), 0o700) //nolint:gosec // It is a program.
}

// StartCrashable is Start, for a plane whose Records outlast CrashAPIServer.
func StartCrashable(dir string) (*Plane, error) { return start(dir, (*Plane).makeCrashable) }

func (*Plane) makeCrashable(api *envtest.APIServer) error {
	// Only etcd can resume a watch across a restart, and Records must miss nothing.
	api.Configure().Set("watch-cache-sizes", "secrets#0")
	return nil
}

// CrashAPIServer kills the API server, and waits until a new one is ready.
func (p *Plane) CrashAPIServer(ctx context.Context) error {
	if p.apiServer == nil {
		if err := p.takeOverAPIServer(ctx); err != nil {
			return fmt.Errorf("killing the API server: %w", err)
		}
	}
	p.apiServer.Kill()
	if err := p.apiServer.Launch(); err != nil {
		return err
	}
	client, err := discovery.NewDiscoveryClientForConfig(p.Config)
	if err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		if p.apiServer.Exited() {
			return false, fmt.Errorf("the API server has ended, see %s", p.apiServer.LogPath)
		}
		return client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() == nil, nil
	})
}

// takeOverAPIServer kills envtest's process, and prepares one with the same flags.
func (p *Plane) takeOverAPIServer(ctx context.Context) error {
	started, err := os.ReadFile(filepath.Join(p.Dir, "kube-apiserver.started"))
	if err != nil {
		return err
	}
	lines := strings.Split(strings.TrimSpace(string(started)), "\n")
	pid, err := strconv.Atoi(lines[0])
	if err != nil {
		return err
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	if err := process.Kill(); err != nil {
		return err
	}
	p.apiServer = p.NewProcess("kube-apiserver", Tool("kube-apiserver"), "")
	p.apiServer.Args = lines[1:]
	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		return process.Signal(syscall.Signal(0)) != nil, nil
	})
}
