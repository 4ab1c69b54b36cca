package order

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/fluxwave/fluxwave/internal/order/model"
)

// Flux's defaults.
const (
	dependencyPoll = 30 * time.Second
	healthTimeout  = 5 * time.Minute
)

// inputs counts the changes to a release's spec, its chart and its values.
type inputs [3]int

const (
	specInput = iota
	chartInput
	valuesInput
)

// commit is the whole content of the Git repository.
type commit struct {
	inputs map[*simRelease]inputs
	// broken is a Kustomization that doesn't build, or nil.
	broken *simKustomization
}

type simRelease struct {
	*model.Release
	source model.Source
	// owner and after may be nil.
	owner, after *simKustomization
	// appliedBy has the Kustomization of each input. A child of an umbrella gets all from that.
	appliedBy [len(inputs{})]*simKustomization
	umbrella  *simRelease
	// An umbrella renders its children as each of its specs has them, and may wait for them.
	children []*simRelease
	renders  map[int]commit
	waits    bool
	// byRange is true if its chart moves with no commit.
	byRange bool
	// latest is what its authors have written or published, and stored what the
	// cluster has: the release's spec, the tag in its source's, and its ConfigMap.
	latest, stored inputs
	served         int
	// valuesStoredAt is when the last write of values gets through admission.
	valuesStoredAt time.Time
	// broken holds the specs that Helm fails on.
	broken  map[int]bool
	changes []*change

	attempted, deployed inputs
	// warned is true if its last lift came with a Warning.
	warned bool
	// unslotted is true if its next action won't follow directly on a lift.
	unslotted bool
	// Each controller has one pass under way at most, and then another if it was woken meanwhile.
	reconciling, woken, fetching, refetch bool
}

func (r *simRelease) values() model.Ref { return model.Ref{Kind: model.KindConfigMap, Key: r.Key} }
func (r *simRelease) inGit() bool       { return r.owner != nil || r.umbrella != nil }

// fetch is a pass of source-controller's. The webhook holds the release before a new chart is stored.
func (s *simulation) fetch(r *simRelease) {
	if r.fetching {
		r.refetch = true
		return
	}
	r.fetching = true
	asked, tag, began := r.source.Asked, r.stored[chartInput], s.now
	if r.source.Pending {
		began = asked
	}
	found := tag
	if r.byRange {
		found = r.latest[chartInput]
	}
	end := func() {
		source := &r.source
		if found != r.served {
			r.served, source.Revision, source.Attempt = found, strconv.Itoa(found), strconv.Itoa(found)
			source.Revised, source.Fetched = s.wholeSecond(), s.wholeSecond()
			s.wakeRelease(r)
		}
		source.Observed = tag == r.stored[chartInput]
		source.Serves, source.Answered, source.Pending = source.Observed, asked, !asked.Equal(source.Asked)
		s.storeSource(source)
		if r.fetching = false; r.refetch {
			r.refetch = false
			s.fetch(r)
		}
	}
	s.within(time.Second, func() {
		if found == r.served {
			end()
			return
		}
		s.hold(r, chartInput, strconv.Itoa(found))
		r.arrived(chartInput, found, model.Earliest(began, r.Hold.At))
		s.within(100*time.Millisecond, end)
	})
}

func (s *simulation) wholeSecond() time.Time { return s.now.Truncate(time.Second) }

func (s *simulation) newGeneration(r *simRelease) {
	r.Generation++
	r.Observed, r.Exhausted = false, false
	if r.PassIsOutdated = r.Phase == model.PhaseActing; !r.PassIsOutdated {
		r.Phase = model.PhaseQueued
	}
	s.storeRelease(r)
	s.wakeRelease(r)
}

// wakeRelease queues a pass of helm-controller's. It never polls here, so a release that fluxwave forgets stays behind.
func (s *simulation) wakeRelease(r *simRelease) {
	if r.reconciling {
		r.woken = true
		return
	}
	r.reconciling = true
	s.within(s.helmQueue, func() { s.reconcileRelease(r) })
}

func (s *simulation) reconcileRelease(r *simRelease) {
	generation, asked := r.Generation, r.Asked
	r.woken = false
	end := func(phase model.Phase, observed bool) {
		r.Phase, r.Ready, r.ReadyAt, r.Pending = phase, phase == model.PhaseReady, s.wholeSecond(), !asked.Equal(r.Asked)
		r.PassIsOutdated = false
		if r.Observed = (observed || r.Observed) && generation == r.Generation; generation != r.Generation {
			r.Phase, r.Exhausted = model.PhaseQueued, false
		}
		s.storeRelease(r)
		if r.reconciling = false; r.woken {
			s.wakeRelease(r)
		}
	}
	blocks := func(key model.Key) bool {
		return slices.ContainsFunc(s.releases, func(other *simRelease) bool { return other.Key == key && !other.Passes() })
	}
	wanted := inputs{r.stored[specInput], r.served, r.stored[valuesInput]}
	switch {
	case r.Hold != nil:
		r.Hold.InEffect = true
		end(model.PhaseQueued, false)
	case slices.ContainsFunc(r.DependsOn, func(dep model.Dependency) bool { return blocks(dep.Key) }), !r.Observed && slices.ContainsFunc(r.Edges, blocks):
		r.unslotted = true
		end(model.PhaseWaiting, false)
	case !r.source.Serves:
		end(model.PhaseNoSource, false)
	case wanted == r.deployed && r.Released:
		end(model.PhaseReady, true)
	case wanted == r.attempted && r.Exhausted:
		end(model.PhaseFailed, true)
	default:
		s.note("Helm begins %s %v", r.Name, wanted)
		s.checkAction(r, wanted)
		s.checkSlots(r)
		s.checkOpen(r)
		r.Phase, r.Ready, r.attempted = model.PhaseActing, false, wanted
		r.Attempted, r.AttemptedValues, r.AttemptedGeneration = r.source.Attempt, fmt.Sprint(wanted[specInput], wanted[valuesInput]), generation
		s.storeRelease(r)
		s.helm(r, wanted[specInput], func(succeeded bool) {
			r.Revision, r.ActedAt, r.Released, r.LastFailed = r.Revision+1, s.wholeSecond(), succeeded, !succeeded
			s.note("Helm ends %s, deployed: %t", r.Name, r.Released)
			if r.Released {
				r.deployed = wanted
				end(model.PhaseReady, true)
			} else {
				r.Failure, r.Exhausted, r.GaveUpAt = model.FailedUpgrade, true, s.wholeSecond()
				end(model.PhaseFailed, true)
			}
		})
	}
}

// helm is an install or an upgrade.
func (s *simulation) helm(r *simRelease, spec int, end func(succeeded bool)) {
	timeout := s.now.Add(healthTimeout)
	var await func()
	await = func() {
		switch {
		case !r.waits, !slices.ContainsFunc(r.children, func(child *simRelease) bool { return !child.Passes() }):
			end(true)
		case s.now.After(timeout):
			end(false)
		default:
			s.within(time.Second, await)
		}
	}
	s.within(3*time.Second, func() {
		if len(r.children) == 0 {
			end(!r.broken[spec])
			return
		}
		s.applyAll(r.children, r.renders[spec], func(*simRelease, int) bool { return true }, await)
	})
}

type checks int

const (
	checksNothing checks = iota
	// checksByName is `healthChecks` with each release, and checksAll is `wait`, which has their sources too.
	checksByName
	checksAll
)

type simKustomization struct {
	*model.Kustomization
	dependencies []*simKustomization
	releases     []*simRelease
	checks       checks
	isRoot       bool
	// variablesFrom, if set, applies the ConfigMap that this one takes all its versions from. stored is the last commit that it applied.
	variablesFrom *simKustomization
	stored        int
	began         time.Time
	// pass numbers its passes, so that a later one ends the timers of an earlier.
	pass           int
	running, dirty bool
	// healthyAt is when the watcher last read that its check would pass.
	healthyAt time.Time
	// endPass is set while a pass is under way.
	endPass func(model.Stage)
}

func (k *simKustomization) adopt(r *simRelease, input int) {
	if k.isRoot {
		return
	}
	switch r.appliedBy[input], k.Namespaces = k, append(k.Namespaces, r.Namespace); input {
	case chartInput:
		r.source.Kustomization = k.Key
	case valuesInput:
		k.Supplies = append(k.Supplies, r.values())
	case specInput:
		r.owner, r.Kustomization, k.releases, k.HasReleases = k, k.Key, append(k.releases, r), true
		if k.checks != checksNothing {
			k.Checks = append(k.Checks, r.Ref())
		} else {
			k.Unchecked = append(k.Unchecked, r.Ref())
		}
	}
}

type kustomizeController struct {
	workers       int
	cancelsChecks bool
	queue         []*simKustomization
}

func (s *simulation) enqueue(k *simKustomization) {
	switch {
	case k.running:
		if k.dirty = true; k.Stage == model.StageChecking && s.cancelsChecks {
			k.endPass(model.StageNew)
		}
	case !slices.Contains(s.queue, k):
		s.queue = append(s.queue, k)
		s.within(50*time.Millisecond, s.takeWork)
	}
}

func (s *simulation) takeWork() {
	if s.workers > 0 && len(s.queue) > 0 {
		k := s.queue[0]
		s.queue, s.workers = s.queue[1:], s.workers-1
		s.reconcileKustomization(k)
	}
}

func (s *simulation) dependenciesPass(k *simKustomization) bool {
	return !slices.ContainsFunc(k.dependencies, func(dep *simKustomization) bool {
		return dep.Stage != model.StageReady || dep.Applied != s.git.Revision
	})
}

func (s *simulation) setStage(k *simKustomization, stage model.Stage) {
	s.note("%s: stage %d at %s", k.Name, stage, k.Attempted)
	if k.Stage, k.Seen = stage, s.wholeSecond(); stage == model.StageReady {
		k.Applied = k.Attempted
	}
	if k.Check, k.Cancelled = nil, stage == model.StageNew; stage == model.StageChecking {
		k.Check = &model.HealthCheck{Objects: slices.Clone(k.Checks), Timeout: healthTimeout}
		for _, r := range k.releases {
			if k.checks == checksAll {
				k.Check.Objects = append(k.Check.Objects, r.Source)
			}
		}
	}
	// As in status.history.
	if stage == model.StageReady || stage.HasFailed() {
		if k.Outcome = model.StageNew; stage == model.StageFailed {
			k.Outcome = stage
		}
		if k.Began = k.began.Add(k.Seen.Sub(s.now)); k.Digest != k.Attempted {
			k.Digest, k.DeliveredAt = k.Attempted, k.Seen
		}
	}
	s.storeKustomization(k)
}

func (s *simulation) reconcileKustomization(k *simKustomization) {
	asked, number := k.Asked, len(s.commits)-1
	content := s.commits[number]
	if k.variablesFrom != nil {
		content.inputs = s.commits[k.variablesFrom.stored].inputs
	}
	k.pass, k.running, k.dirty = k.pass+1, true, false
	k.endPass = func(stage model.Stage) {
		if pending := !asked.Equal(k.Asked); stage != k.Stage || pending != k.Pending {
			k.Pending = pending
			s.setStage(k, stage)
		}
		k.pass, k.running, s.workers = k.pass+1, false, s.workers+1
		if s.within(50*time.Millisecond, s.takeWork); k.dirty {
			s.enqueue(k)
		}
		if stage == model.StageWaiting {
			s.inThisPass(k, dependencyPoll, func() { s.checkPoll(k); s.enqueue(k) })
		}
	}
	if !s.dependenciesPass(k) {
		s.inThisPass(k, s.upTo(50*time.Millisecond), func() { k.endPass(model.StageWaiting) })
		return
	}
	k.Attempted, k.began = s.git.Revision, s.now
	s.setStage(k, model.StageApplying)
	s.within(time.Second, func() {
		if content.broken == k {
			k.endPass(model.StageFailed)
			return
		}
		s.applyAll(s.releases, content, func(r *simRelease, input int) bool { return r.appliedBy[input] == k }, func() {
			switch k.stored = number; {
			case len(k.Checks) == 0:
				k.endPass(model.StageReady)
			case k.dirty && s.cancelsChecks:
				k.endPass(model.StageNew)
			default:
				// Nothing ends a check of what was built with old variables, as with one of an old revision.
				s.disturbed = s.disturbed || k.variablesFrom != nil && !s.cancelsChecks
				s.setStage(k, model.StageChecking)
				s.checkHealth(k, s.now.Add(healthTimeout))
			}
		})
	})
}

func (s *simulation) inThisPass(k *simKustomization, after time.Duration, do func()) {
	pass := k.pass
	s.at(s.now.Add(after), func() {
		if k.pass == pass {
			do()
		}
	})
}

// applyAll writes the chosen inputs: values first, and the rest once those are through admission.
func (s *simulation) applyAll(releases []*simRelease, content commit, chosen func(r *simRelease, input int) bool, then func()) {
	stored := s.now
	for _, r := range releases {
		if chosen(r, valuesInput) {
			s.apply(r, valuesInput, content.inputs[r][valuesInput])
			stored = model.Latest(stored, r.valuesStoredAt)
		}
	}
	s.at(stored, func() {
		for _, r := range releases {
			for _, input := range []int{chartInput, specInput} {
				if chosen(r, input) {
					s.apply(r, input, content.inputs[r][input])
				}
			}
		}
		then()
	})
}

// apply writes a release's spec, its source's tag or its values.
func (s *simulation) apply(r *simRelease, input, count int) {
	switch {
	case count <= r.stored[input], input == chartInput && r.byRange:
	case input == chartInput:
		r.stored[input], r.source.Observed, r.source.Serves = count, false, false
		s.storeSource(&r.source)
		s.fetch(r)
	case input == specInput:
		r.stored[input] = count
		r.arrived(input, count, s.now)
		s.hold(r, input, "")
	default:
		r.valuesStoredAt = s.now.Add(s.upTo(s.admission))
		r.arrived(input, count, s.now)
		s.hold(r, input, "")
		s.at(r.valuesStoredAt, func() { r.stored[input] = count })
	}
}

func (k *simKustomization) isHealthy() bool {
	return !slices.ContainsFunc(k.releases, func(r *simRelease) bool { return !r.Passes() || k.checks == checksAll && !r.source.Serves })
}

func (s *simulation) checkHealth(k *simKustomization, timeout time.Time) {
	switch {
	case slices.ContainsFunc(k.releases, func(r *simRelease) bool { return r.Phase == model.PhaseFailed }):
		k.endPass(model.StageUnhealthy)
	case k.isHealthy():
		k.endPass(model.StageReady)
	case s.now.After(timeout):
		s.checkTimeout(k)
		k.endPass(model.StageUnhealthy)
	default:
		s.inThisPass(k, model.HealthPoll, func() { s.checkHealth(k, timeout) })
	}
}
