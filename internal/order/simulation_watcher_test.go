package order

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fluxwave/fluxwave/internal/order/model"
)

// simWatcher is all that is lost when the watcher is killed.
type simWatcher struct {
	life int
	up   bool
	view model.Snapshot
	last *Decision
	// deliveredAt keeps each watch in order, however late it runs.
	deliveredAt map[model.Kind]time.Time
	decidesAt   time.Time
	// sent holds the version at which each object was last written to.
	sent       map[model.Ref]string
	evidence   model.Evidence
	confirming bool
	following  map[model.ValuesWrite]bool
}

var watchedKinds = []model.Kind{model.KindHelmRelease, model.KindKustomization, model.KindGitRepository, model.KindOCIRepository}

// publish has the watch of one kind show a change, late.
func (s *simulation) publish(kind model.Kind, version *string, see func() func(model.Observation)) {
	s.version++
	*version, s.movedAt = fmt.Sprint(s.version), s.now
	w := &s.watcher
	if !w.up {
		return
	}
	life, show := w.life, see()
	w.deliveredAt[kind] = model.Latest(w.deliveredAt[kind], s.now.Add(s.upTo(s.lags[kind])))
	s.at(w.deliveredAt[kind], func() {
		if w.life == life {
			show(model.Observation{Now: s.now})
			s.movedAt = s.now
			s.decideAt(s.now)
		}
	})
}

// stallWatch has one watch bring nothing for a while.
func (s *simulation) stallWatch(kind model.Kind) {
	if w := &s.watcher; w.up {
		s.note("the watch of %s stalls", kind)
		w.deliveredAt[kind] = model.Latest(w.deliveredAt[kind], s.now.Add(s.upTo(10*time.Second)))
	}
}

// readEvidence gets the evidence that a decision lacks. A confirmation ends once the
// watches of its kinds have brought all that was stored when it began.
func (s *simulation) readEvidence(needed NeededEvidence) {
	w, life, asOf := &s.watcher, s.watcher.life, s.now
	learn := func(at time.Time, note func()) {
		s.at(at, func() {
			if w.life == life {
				note()
				s.movedAt = s.now
				s.decideAt(s.now)
			}
		})
	}
	if len(needed.Unconfirmed) > 0 && !w.confirming {
		end := s.now.Add(s.upTo(50 * time.Millisecond))
		for _, scope := range needed.Scopes {
			end = model.Latest(end, w.deliveredAt[scope.Kind])
		}
		w.confirming, s.wroteAt = true, s.now
		learn(end, func() {
			w.confirming = false
			for _, key := range needed.Unconfirmed {
				w.evidence.Confirmed[key] = asOf
			}
		})
	}
	for _, r := range s.releases {
		i := slices.IndexFunc(needed.Writes, func(write model.ValuesWrite) bool { return write.Ref == r.values() && !w.following[write] })
		if i < 0 {
			continue
		}
		write := needed.Writes[i]
		w.following[write] = true
		stored := s.now
		if write.Replaces == fmt.Sprint(r.stored[valuesInput]) {
			stored = r.valuesStoredAt
		}
		learn(stored.Add(s.upTo(50*time.Millisecond)), func() { w.evidence.Stored[write] = s.now })
	}
}

// readChecks looks at the cluster itself, as the watcher does.
func (s *simulation) readChecks(wanted []*model.Kustomization) {
	w, results := &s.watcher, map[model.Key]model.CheckResult{}
	for _, seen := range wanted {
		k := s.kustomizations[slices.IndexFunc(s.kustomizations, func(k *simKustomization) bool { return k.Key == seen.Key })]
		if known, ok := w.view.Checks[k.Key]; ok && known.Version == seen.Version {
			results[k.Key] = known
		} else if k.isHealthy() {
			results[k.Key], k.healthyAt = model.CheckResult{Version: seen.Version, At: s.now}, s.now
			s.at(s.now, func() { s.decideAt(s.now) })
		}
	}
	w.view.Checks = results
}

func (s *simulation) storeRelease(r *simRelease) {
	s.publish(model.KindHelmRelease, &r.Version, func() func(model.Observation) { return s.showRelease(*r.Release) })
}

func (s *simulation) storeKustomization(k *simKustomization) {
	s.publish(model.KindKustomization, &k.Version, func() func(model.Observation) { return s.showKustomization(*k.Kustomization) })
}

func (s *simulation) storeSource(source *model.Source) {
	s.publish(source.Kind, &source.Version, func() func(model.Observation) { return s.showSource(*source) })
}

func (s *simulation) showRelease(r model.Release) func(model.Observation) {
	if r.Hold != nil {
		r.Hold = new(*r.Hold)
	}
	return func(at model.Observation) {
		replace(&s.watcher.view.Releases, func(old *model.Release) bool { return old.Key == r.Key }, &r, at.Release)
	}
}

func (s *simulation) showKustomization(k model.Kustomization) func(model.Observation) {
	return func(at model.Observation) {
		replace(&s.watcher.view.Kustomizations, func(old *model.Kustomization) bool { return old.Key == k.Key }, &k, at.Kustomization)
		if k.Shows != (model.Cancelling{}) {
			s.watcher.view.Cancelling = map[string]model.Cancelling{k.Shard: k.Shows}
		}
	}
}

func (s *simulation) showSource(source model.Source) func(model.Observation) {
	return func(at model.Observation) {
		sources := map[model.Ref]*model.Source{source.Ref: at.Source(s.watcher.view.Sources[source.Ref], &source)}
		for ref, other := range s.watcher.view.Sources {
			sources[ref] = cmp.Or(sources[ref], other)
		}
		s.watcher.view.Sources = sources
	}
}

// replace leaves the old list as it was, since an earlier snapshot has it.
func replace[T any](list *[]*T, same func(*T) bool, item *T, observe func(old, item *T) *T) {
	*list = slices.Clone(*list)
	if i := slices.IndexFunc(*list, same); i >= 0 {
		(*list)[i] = observe((*list)[i], item)
	} else {
		*list = append(*list, observe(nil, item))
	}
}

func (s *simulation) killWatcher() {
	s.note("the watcher is killed")
	s.watcher = simWatcher{life: s.watcher.life + 1}
}

// startWatcher lists everything, and knows nothing of what came before.
func (s *simulation) startWatcher() {
	s.note("the watcher starts")
	s.watcher = simWatcher{
		life: s.watcher.life + 1, up: true, deliveredAt: map[model.Kind]time.Time{}, sent: map[model.Ref]string{},
		view:     model.Snapshot{Namespaces: s.Namespaces, Watched: s.Watched, Lifting: map[model.Key]string{}},
		evidence: model.Evidence{Confirmed: map[model.Key]time.Time{}, Stored: map[model.ValuesWrite]time.Time{}}, following: map[model.ValuesWrite]bool{},
	}
	s.watcher.view.Evidence = &s.watcher.evidence
	listed := model.Observation{Now: s.now, Initial: true}
	s.showSource(s.git)(listed)
	for _, r := range s.releases {
		s.showRelease(*r.Release)(listed)
		s.showSource(r.source)(listed)
	}
	for _, k := range s.kustomizations {
		s.showKustomization(*k.Kustomization)(listed)
	}
	s.movedAt = s.now
	s.decideAt(s.now)
}

func (s *simulation) decideAt(t time.Time) {
	w, life := &s.watcher, s.watcher.life
	if w.decidesAt.Equal(t) {
		return
	}
	w.decidesAt = t
	s.at(t, func() {
		if w.life != life || !w.decidesAt.Equal(t) {
			return
		}
		w.decidesAt, w.last = time.Time{}, Decide(new(w.view), s.now, s.opts)
		w.view.Blocked = w.last.Blocked
		for _, write := range w.last.Writes {
			if version, sent := w.sent[write.Object]; !sent || version != write.Version {
				w.sent[write.Object] = write.Version
				s.send(write)
			}
		}
		s.readEvidence(w.last.NeededEvidence)
		s.readChecks(w.last.ReadChecks)
		s.checkFindings(w.last.Findings)
		if !w.last.Next.IsZero() {
			s.decideAt(w.last.Next)
		}
	})
}

// send carries out a write. One in ten is slow, and stale when it arrives.
func (s *simulation) send(w Write) {
	s.wroteAt = s.now
	s.checkWrite(w)
	life := s.watcher.life
	if w.Action == ActionLift {
		s.watcher.view.Lifting[w.Object.Key] = w.ID
	}
	s.within(s.oneIn(10, 2*time.Second, 20*time.Millisecond), func() {
		s.lostALift = s.lostALift || w.Action == ActionLift && s.watcher.life != life
		for _, r := range s.releases {
			switch w.Object {
			case r.Ref():
				s.admit(r, w)
			case r.source.Ref:
				s.note("refresh %s", r.Name)
				r.source.Asked, r.source.Pending = w.Token, true
				s.storeSource(&r.source)
				s.fetch(r)
			}
		}
		for _, k := range s.kustomizations {
			if w.Object == k.Ref() && w.Version == k.Version {
				s.note("wake %s", k.Name)
				k.Asked, k.Pending = w.Token, true
				s.storeKustomization(k)
				s.enqueue(k)
			}
		}
	})
}
