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
