package plane

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// RealHelmController reports whether Flux's own runs, and not the stand-in.
func RealHelmController() bool {
	return Existing() || os.Getenv("HELM_CONTROLLER") != ""
}

// StartFlux starts source-controller, kustomize-controller and helm-controller
// or its stand-in, with Flux's default workers and poll.
func (p *Plane) StartFlux(ctx context.Context) error { return p.StartFluxWith(ctx, FluxFlags{}) }

const (
	// ShardLabel says which of several controllers an object belongs to.
	ShardLabel = "sharding.fluxcd.io/key"
	// LeaveShards is the flag that keeps a controller from the objects that have it.
	LeaveShards = "--watch-label-selector=!" + ShardLabel
)

// FluxFlags are further flags for each of Flux's controllers.
type FluxFlags struct {
	Source, Kustomize, Helm []string
}

// StartFluxWith is StartFlux, with more flags.
func (p *Plane) StartFluxWith(ctx context.Context, flags FluxFlags) error {
	helmController, err := binary(ctx, "HELM_CONTROLLER", "./e2e/standin")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(p.SourceStorage(), 0o700); err != nil {
		return err
	}
	storage := FreeAddr()
	const externalArtifacts = "--feature-gates=ExternalArtifact=true"
	for _, c := range []struct {
		process    **Process
		name, path string
		args       []string
	}{
		{&p.SourceController, "source-controller", Tool("source-controller"),
			append([]string{"--storage-path=" + p.SourceStorage(), "--storage-addr=" + storage, "--storage-adv-addr=" + storage}, flags.Source...)},
		{&p.KustomizeController, "kustomize-controller", Tool("kustomize-controller"), flags.Kustomize},
		{&p.HelmController, "helm-controller", helmController, append([]string{externalArtifacts}, flags.Helm...)},
	} {
		kubeconfig, err := p.KubeconfigFor(c.name, masters)
		if err != nil {
			return err
		}
		process := p.newController(c.name, c.path, kubeconfig, c.args...)
		process.Env = append(process.Env, "GOGC="+os.Getenv("GOGC"), "GOMAXPROCS="+os.Getenv("GOMAXPROCS"))
		*c.process = process
		if err := process.Launch(); err != nil {
			return err
		}
	}
	return errors.Join(p.SourceController.WaitReady(ctx), p.KustomizeController.WaitReady(ctx), p.HelmController.WaitReady(ctx))
}

// newController prepares one of Flux's controllers, which all take the same flags for their addresses.
func (p *Plane) newController(name, path, kubeconfig string, flags ...string) *Process {
	process := p.NewProcess(name, path, kubeconfig)
	process.Args = append([]string{"--metrics-addr=" + process.MetricsAddr, "--health-addr=" + process.HealthAddr}, flags...)
	return process
}

// SourceStorage is the folder where source-controller keeps its artifacts.
func (p *Plane) SourceStorage() string {
	return filepath.Join(p.Dir, "artifacts")
}

// StartNotificationController returns the process, and the URL that takes Events.
func (p *Plane) StartNotificationController(ctx context.Context) (*Process, string, error) {
	const name = "notification-controller"
	kubeconfig, err := p.KubeconfigFor(name, masters)
	if err != nil {
		return nil, "", err
	}
	events := FreeAddr()
	process := p.newController(name, Tool(name), kubeconfig, "--events-addr="+events, "--receiverAddr="+FreeAddr())
	return process, "http://" + events, process.Start(ctx)
}

// NewShard prepares one more of a controller, for the objects that have a key in [ShardLabel].
// The first must have been given [LeaveShards].
func (p *Plane) NewShard(first *Process, key string, flags ...string) *Process {
	process := p.newController(first.Name+"-"+key, first.Path, "", "--watch-label-selector="+ShardLabel+"="+key)
	process.Args, process.Env = append(process.Args, flags...), first.Env
	return process
}
