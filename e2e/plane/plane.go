// Package plane runs a Kubernetes control plane, Flux's controllers and
// fluxwave as plain processes on loopback, for the scenarios and the demo.
// It can also attach to a cluster that runs them already.
package plane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Plane is a running control plane.
type Plane struct {
	// Dir holds the logs, the kubeconfigs and the storage.
	Dir string
	// Config, Kubeconfig and Client are an administrator's.
	Config     *rest.Config
	Kubeconfig string
	Client     client.WithWatch

	SourceController    *Process
	KustomizeController *Process
	HelmController      *Process
	Webhook             *Process
	Watcher             *Process
	// Node is the virtual machine of StartWithNode.
	Node *Process

	env         *envtest.Environment
	adding      sync.Mutex
	processes   []*Process
	webhookAddr string
	audit       auditLog
	tokens      map[string]string
	// apiServer takes the place of envtest's process after CrashAPIServer.
	apiServer *Process
	// existing takes the place of env after Attach.
	existing *existing
}

// Start brings up etcd and the API server, with Flux's CRDs. StartFlux and
// StartFluxwave add the rest. The caller must call Stop.
func Start(dir string) (*Plane, error) { return start(dir) }

func start(dir string, options ...func(*Plane, *envtest.APIServer) error) (*Plane, error) {
	if _, err := os.Stat(Tool("kube-apiserver")); err != nil {
		return nil, fmt.Errorf("the control plane isn't installed, run `make tools`: %w", err)
	}
	log.SetLogger(logr.Discard())
	p := &Plane{Dir: dir, env: &envtest.Environment{
		BinaryAssetsDirectory:    filepath.Dir(Tool("etcd")),
		CRDDirectoryPaths:        []string{filepath.Join(toolsDir(), "crds")},
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: 2 * time.Minute,
	}}
	// Explicit paths, or KUBEBUILDER_ASSETS would bring an etcd of its own.
	p.env.ControlPlane.Etcd = &envtest.Etcd{Path: Tool("etcd")}
	// Even a single member waits for an election.
	p.env.ControlPlane.Etcd.Configure().Set("election-timeout", "250").Set("heartbeat-interval", "50")
	api := p.env.ControlPlane.GetAPIServer()
	api.Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	if err := errors.Join(p.useLauncher(api), p.enableAudit(api), p.issueTokens(api)); err != nil {
		return nil, err
	}
	for _, option := range options {
		if err := option(p, api); err != nil {
			return nil, err
		}
	}

	config, err := p.env.Start()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting the API server: %w", err), p.env.Stop())
	}
	p.Config = rest.AnonymousClientConfig(config)
	p.Config.BearerToken = p.tokens[admin]
	if err := p.connect(); err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	if p.Kubeconfig, err = p.KubeconfigFor(admin, masters); err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	return p, nil
}

func (p *Plane) connect() (err error) {
	scheme := k8sruntime.NewScheme()
	builder := k8sruntime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme,
		helmv2.AddToScheme, sourcev1.AddToScheme, kustomizev1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return err
	}
	p.Client, err = client.NewWithWatch(p.Config, client.Options{Scheme: scheme})
	return err
}

// Command prepares a program to run as the administrator.
func (p *Plane) Command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+p.Kubeconfig, "KUBECACHEDIR="+filepath.Join(p.Dir, "cache"))
	return cmd
}

// Stop ends every process that the plane started.
func (p *Plane) Stop() error {
	for _, process := range slices.Backward(p.processes) {
		process.Kill()
	}
	if p.existing != nil {
		p.existing.close()
		return nil
	}
	return p.env.Stop()
}

// Root is the checkout's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Tool is the path of a program that `make tools` installs.
func Tool(name string) string {
	return filepath.Join(toolsDir(), "bin", name)
}

func toolsDir() string {
	return cmp.Or(os.Getenv("FLUXWAVE_TOOLS"), filepath.Join(Root(), ".tools"))
}

// built holds the packages that this process has built.
var built sync.Map

// binary returns the program that the environment variable names, or else
// builds the package.
func binary(ctx context.Context, variable, pkg string) (string, error) {
	if path := os.Getenv(variable); path != "" {
		found, err := exec.LookPath(path)
		if err != nil {
			return "", fmt.Errorf("%s must be the absolute path of a program: %w", variable, err)
		}
		return found, nil
	}
	path := filepath.Join(Root(), "bin", filepath.Base(pkg))
	if _, done := built.Load(pkg); done {
		return path, nil
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-o", path, pkg)
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	built.Store(pkg, true)
	return path, nil
}
