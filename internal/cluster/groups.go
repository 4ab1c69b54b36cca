package cluster

import (
	"slices"

	"github.com/fluxwave/fluxwave/internal/order"
)

// GroupOf returns the releases of one group, with the given release in the
// place of its stored self.
func (s *store) GroupOf(release *order.Release) *order.Snapshot {
	s.mu.RLock()
	defer s.mu.RUnlock()
	snapshot := s.members(s.entranceOf(release))
	snapshot.Releases = append(slices.DeleteFunc(snapshot.Releases, func(r *order.Release) bool { return r.Key == release.Key }), release)
	return snapshot
}

type sample struct {
	order.Sample
	namespaces map[string]*order.Namespace
	groupSize  int
}

// SampleOf is GroupOf with only the releases that bear on a preview. It looks at
// the whole group only after something has moved.
func (s *store) SampleOf(release *order.Release) (snapshot *order.Snapshot, groupSize int) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	at := s.entranceOf(release)
	known, ok := s.samples.Load(at.group)
	if !ok || !at.enabled {
		all := s.members(at)
		known = &sample{order.NewSample(all), all.Namespaces, len(all.Releases)}
		if at.enabled {
			s.samples.Store(at.group, known)
		}
	}
	group := known.(*sample)
	member := func(key order.Key) *order.Release {
		if r, ns := s.releases[key.Namespace][key.Name], group.namespaces[key.Namespace]; r != nil && ns != nil {
			if other, _ := order.Place(r, ns); other == at.group {
				return r
			}
		}
		return nil
	}

	kept, groupSize := group.ForMoved, group.groupSize
	if stored := member(release.Key); stored == nil {
		groupSize++
	} else if stored.SamePlace(release) {
		kept = group.ForUnmoved
	}
	added := map[order.Key]*order.Release{release.Umbrella: member(release.Umbrella)}
	for _, dep := range release.DependsOn {
		added[dep.Key] = member(dep.Key)
	}
	added[release.Key] = release
	snapshot = &order.Snapshot{Namespaces: group.namespaces, Releases: make([]*order.Release, 0, len(kept)+len(added))}
	for _, r := range kept {
		if _, replaced := added[r.Key]; !replaced {
			snapshot.Releases = append(snapshot.Releases, r)
		}
	}
	for _, r := range added {
		if r != nil {
			snapshot.Releases = append(snapshot.Releases, r)
		}
	}
	return snapshot, groupSize
}

// entrance is where a release under admission comes in. Its namespace is known to be
// enabled, which the cache may have yet to learn.
type entrance struct {
	group     order.Group
	namespace string
	home      *order.Namespace
	// enabled is true if the cache has learnt it.
	enabled bool
}

func (s *store) entranceOf(release *order.Release) entrance {
	at := entrance{namespace: release.Namespace, home: &order.Namespace{}}
	if ns := s.namespaces[release.Namespace]; ns != nil {
		*at.home = *ns
	}
	at.enabled, at.home.Enabled = at.home.Enabled, true
	at.group, _ = order.Place(release, at.home)
	return at
}

func (s *store) members(at entrance) *order.Snapshot {
	snapshot := &order.Snapshot{Namespaces: map[string]*order.Namespace{at.namespace: at.home}}
	if at.group.Namespace == "" {
		for name, ns := range s.namespaces {
			if ns.Enabled && ns.Group == at.group.Name {
				snapshot.Namespaces[name] = ns
			}
		}
	}
	for name, ns := range snapshot.Namespaces {
		for _, r := range s.releases[name] {
			if group, _ := order.Place(r, ns); group == at.group {
				snapshot.Releases = append(snapshot.Releases, r)
			}
		}
	}
	return snapshot
}
