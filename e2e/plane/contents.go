package plane

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type object = metav1.PartialObjectMetadata

// contents lists every object of every kind.
func (p *Plane) contents(ctx context.Context) (all []object, err error) {
	lists, err := discovery.NewDiscoveryClientForConfigOrDie(p.Config).ServerPreferredResources()
	if err != nil {
		return nil, err
	}
	// The first request for a custom kind takes a second, in which the API server fills its cache.
	var listing errgroup.Group
	var adding sync.Mutex
	for _, list := range lists {
		for _, resource := range list.APIResources {
			if !slices.Contains(resource.Verbs, "watch") {
				continue
			}
			listing.Go(func() error {
				objects := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: list.GroupVersion, Kind: resource.Kind + "List"}}
				err := p.Client.List(ctx, objects)
				adding.Lock()
				defer adding.Unlock()
				for _, o := range objects.Items {
					o.TypeMeta = metav1.TypeMeta{APIVersion: list.GroupVersion, Kind: resource.Kind}
					all = append(all, o)
				}
				return client.IgnoreNotFound(err) // Its CRD has just gone.
			})
		}
	}
	err = listing.Wait()
	return all, err
}

// Traces lists every object of any kind that is named for fluxwave or lies in
// its namespace. Events expire by themselves.
func (p *Plane) Traces(ctx context.Context) (found []string, err error) {
	all, err := p.contents(ctx)
	for _, o := range all {
		ours := o.Namespace == Namespace || strings.Contains(o.Name, "fluxwave") && o.Namespace != "kube-node-lease"
		if ours && !slices.Contains([]string{"Event", "Namespace", "Node", "CSINode"}, o.Kind) {
			found = append(found, o.Kind+" "+o.Name)
		}
	}
	return found, err
}

// Mark is for tests that use one plane in turn. Its reset ends the processes that
// have been started since, and deletes the objects that anyone but the API server has made.
func (p *Plane) Mark(ctx context.Context) (reset func(context.Context) error, err error) {
	processes := len(p.processes)
	before, err := p.contents(ctx)
	return func(ctx context.Context) error {
		for _, process := range p.processes[processes:] {
			process.Kill()
		}
		all, err := p.contents(ctx)
		if err != nil {
			return err
		}
		return p.purge(ctx, slices.DeleteFunc(all, func(o object) bool {
			return len(o.ManagedFields) > 0 && o.ManagedFields[0].Manager == "kube-apiserver" ||
				slices.ContainsFunc(before, func(old object) bool { return old.Kind == o.Kind && old.Namespace == o.Namespace && old.Name == o.Name })
		}))
	}, err
}

// purge insists, since the rules of a webhook that is gone refuse a write until their own deletion counts.
func (p *Plane) purge(ctx context.Context, objects []object) error {
	var failures error
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		failures = nil
		objects = slices.DeleteFunc(objects, func(o object) bool {
			// With its namespace gone, an object could not be written.
			if o.Kind == "Namespace" && slices.ContainsFunc(objects, func(other object) bool { return other.Namespace == o.Name }) {
				return false
			}
			err := client.IgnoreNotFound(p.remove(ctx, o))
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("deleting %s %s/%s: %w", o.Kind, o.Namespace, o.Name, err))
			}
			return err == nil
		})
		return len(objects) == 0, nil
	})
	return errors.Join(failures, err)
}

// Discard deletes a namespace's objects of one kind. On a local plane, where no pod runs,
// it spares Flux the uninstalls and the prunes.
func (p *Plane) Discard(ctx context.Context, kind schema.GroupVersionKind, namespace string) error {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind)
	if err := p.Client.List(ctx, &list, client.InNamespace(namespace)); err != nil || len(list.Items) == 0 {
		return err
	}
	if p.existing == nil {
		for _, o := range list.Items {
			if err := p.dropFinalizers(ctx, o); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return p.Client.DeleteAllOf(ctx, &list.Items[0], client.InNamespace(namespace))
}

func (p *Plane) dropFinalizers(ctx context.Context, o object) error {
	if len(o.Finalizers) == 0 {
		return nil
	}
	return p.Client.Patch(ctx, o.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`)))
}

// remove does the part of the controllers that would finalize an object.
func (p *Plane) remove(ctx context.Context, o object) error {
	if err := p.dropFinalizers(ctx, o); err != nil {
		return err
	}
	if err := p.Client.Delete(ctx, &o, client.PropagationPolicy(metav1.DeletePropagationBackground)); err != nil || o.Kind != "Namespace" {
		return err
	}
	return p.Client.SubResource("finalize").Update(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: o.Name}})
}
