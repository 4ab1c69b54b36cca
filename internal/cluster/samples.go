package cluster

import (
	"time"

	"github.com/fluxwave/fluxwave/internal/order"
)

const (
	// largeGroup is the size from which a look at a whole group would slow each
	// admission. Its sample may then lag a move by resampleAfter. That is safe: the
	// edges that count are the lift's, and those come from the watcher.
	largeGroup    = 1000
	resampleAfter = time.Second
)

// sample is what a preview needs of one group.
type sample struct {
	order.Sample
	at         entrance
	namespaces map[string]*order.Namespace
	// groupSize is up to date even while the rest is outdated.
	groupSize int
	outdated  bool
}

// SampleOf is GroupOf with only the releases that bear on a preview. It looks at
// the whole group only after something has moved.
func (s *store) SampleOf(release *order.Release) (snapshot *order.Snapshot, groupSize int) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	at := s.entranceOf(release)
	group := s.sampleAt(at)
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

func (s *store) sampleAt(at entrance) *sample {
	if known, ok := s.samples.Load(at.group); ok && at.enabled {
		return known.(*sample)
	}
	return s.takeSample(at)
}

func (s *store) takeSample(at entrance) *sample {
	all := s.members(at)
	taken := &sample{Sample: order.NewSample(all), at: at, namespaces: all.Namespaces, groupSize: len(all.Releases)}
	if at.enabled {
		s.samples.Store(at.group, taken)
	}
	return taken
}

// recount notes that a release has joined its group (1) or left it (-1). A move is both.
func (s *store) recount(r *order.Release, by int) {
	at := s.entranceOf(r)
	known, ok := s.samples.Load(at.group)
	if !ok || !at.enabled {
		return
	}
	group := known.(*sample)
	switch group.groupSize += by; {
	case group.groupSize < largeGroup:
		s.samples.Delete(at.group)
	case !group.outdated:
		group.outdated = true
		time.AfterFunc(resampleAfter, func() { s.resample(group) })
	}
}

func (s *store) resample(outdated *sample) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if known, _ := s.samples.Load(outdated.at.group); known == outdated {
		s.takeSample(outdated.at)
	}
}
