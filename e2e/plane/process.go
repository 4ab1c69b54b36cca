package plane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Process is a controller that can be stopped and started again.
type Process struct {
	Name string
	Path string
	Args []string
	Env  []string
	// HealthAddr serves /readyz, and MetricsAddr /metrics.
	HealthAddr  string
	MetricsAddr string
	LogPath     string

	cmd    *exec.Cmd
	exited chan struct{}
}

// NewProcess prepares a process that the plane will stop with the rest.
func (p *Plane) NewProcess(name, path, kubeconfig string) *Process {
	process := &Process{
		Name:        name,
		Path:        path,
		Env:         []string{"KUBECONFIG=" + kubeconfig, "HOME=" + p.Dir},
		HealthAddr:  FreeAddr(),
		MetricsAddr: FreeAddr(),
		LogPath:     filepath.Join(p.Dir, name+".log"),
	}
	p.adding.Lock()
	defer p.adding.Unlock()
	p.processes = append(p.processes, process)
	return process
}

// Start runs the process and waits until it is ready.
func (p *Process) Start(ctx context.Context) error {
	if err := p.Launch(); err != nil {
		return err
	}
	return p.WaitReady(ctx)
}

// Launch runs the process, unless it is running.
func (p *Process) Launch() error {
	if p.cmd != nil {
		return nil
	}
	// The folder is its own, since kustomize-controller purges it as it starts.
	tempDir := strings.TrimSuffix(p.LogPath, ".log") + ".tmp"
	if err := os.MkdirAll(tempDir, 0o700); err != nil {
		return err
	}
	out, err := os.OpenFile(p.LogPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer out.Close()
	cmd := exec.Command(p.Path, p.Args...)
	// The caller's environment could name a proxy or a real cluster.
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + tempDir}, p.Env...)
	cmd.Stdout, cmd.Stderr = out, out
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", p.Name, err)
	}
	exited := make(chan struct{})
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	return nil
}

// WaitReady waits until /readyz answers.
func (p *Process) WaitReady(ctx context.Context) error {
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		select {
		case <-p.exited:
			return false, fmt.Errorf("it ended with %s", p.cmd.ProcessState)
		default:
			_, err := Get(ctx, "http://"+p.HealthAddr+"/readyz")
			return err == nil, nil
		}
	})
	if err != nil {
		return fmt.Errorf("%s didn't become ready, see %s: %w", p.Name, p.LogPath, err)
	}
	return nil
}

// Exited reports whether the process has ended by itself. Kill and Start bring it back.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Freeze stops the process where it is, until thaw is called.
func (p *Process) Freeze() (thaw func()) {
	process := p.cmd.Process
	_ = process.Signal(syscall.SIGSTOP) // It may have ended by itself.
	return func() { _ = process.Signal(syscall.SIGCONT) }
}

// PeakMemory returns the most bytes that the process has had resident, and how
// many of them are its program file's, which the kernel can drop. It needs Linux.
func (p *Process) PeakMemory() (resident, program int64, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	if err != nil {
		return 0, 0, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, file, _ := strings.Cut(string(status), "RssFile:")
	_, peakErr := fmt.Sscan(peak, &resident)
	_, fileErr := fmt.Sscan(file, &program)
	return resident << 10, program << 10, errors.Join(peakErr, fileErr)
}

// Kill ends the process at once.
func (p *Process) Kill() { p.signal(syscall.SIGKILL) }

// Terminate lets the process shut down, and waits until it has.
func (p *Process) Terminate() { p.signal(syscall.SIGTERM) }

func (p *Process) signal(signal os.Signal) {
	if p.cmd == nil {
		return
	}
	_ = p.cmd.Process.Signal(signal) // It may have ended by itself.
	<-p.exited
	p.cmd = nil
}

// Get returns the body of a successful response.
func Get(ctx context.Context, url string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", url, resp.Status)
	}
	return io.ReadAll(resp.Body)
}

var nextPort = make(chan int, 1)

func init() { nextPort <- 20000 + os.Getpid()%100*100 }

// FreeAddr returns a loopback address that nothing listens on. The port lies
// below the ephemeral range, or a client's connection could take it before the
// process binds it, or while the process restarts.
func FreeAddr() string {
	for port := <-nextPort; ; port++ {
		addr := fmt.Sprintf("127.0.0.1:%d", port)
		if l, err := net.Listen("tcp", addr); err == nil {
			_ = l.Close()
			nextPort <- port + 1
			return addr
		} else if port > 32000 {
			panic(fmt.Sprintf("no free port on loopback: %v", err))
		}
	}
}
