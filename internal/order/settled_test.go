package order

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fluxwave/fluxwave/internal/order/model"
)

// In each case app's Kustomization had applied a moment before the epoch, at which app was held for a new chart.
func TestATagThatACommitMovedNeedsNoQuiet(t *testing.T) {
	for name, tc := range map[string]struct {
		edit   func(*model.Source)
		lifted bool
	}{
		"the apply moved it":         {edit: func(*model.Source) {}, lifted: true},
		"a person did, afterwards":   {edit: func(s *model.Source) { s.SpecAt = at(-10 * time.Millisecond) }},
		"it was pushed again":        {edit: func(s *model.Source) { s.SpecAt = time.Time{} }},
		"it is a range":              {edit: func(s *model.Source) { s.VersionTag = false }},
		"the source is not from Git": {edit: func(s *model.Source) { s.Kustomization = model.Key{} }},
	} {
		w := newWorld()
		w.kustomization("app", w.source(model.KindGitRepository, "git", nil)).Seen = at(-100 * time.Millisecond)
		source := w.source(model.KindOCIRepository, "chart", func(s *model.Source) {
			s.Floats, s.VersionTag, s.Kustomization = true, true, key("app")
			s.SpecAt, s.Revised, s.Fetched, s.Answered = at(-200*time.Millisecond), epoch, epoch, epoch
		})
		r := w.add("app", ownedBy("app"), held)
		r.Source, r.Hold.ChartOnly = source.Ref, true
		tc.edit(source)
		assert.Equal(t, onlyIf(tc.lifted, "lift app"), w.decide(100*time.Millisecond).writes(), name)
	}
}

func TestASourceRemembersItsNewSpecUntilAChartComesWithNone(t *testing.T) {
	see := func(old *model.Source, offset time.Duration, observed bool, revision string) *model.Source {
		return model.Observation{Now: at(offset)}.Source(old, &model.Source{Observed: observed, Revision: revision})
	}
	moved := see(see(see(nil, 0, true, "1"), time.Second, false, "1"), 2*time.Second, true, "2")
	assert.Equal(t, at(time.Second), moved.SpecAt)
	assert.Zero(t, see(moved, time.Minute, true, "2, pushed again").SpecAt)
}

// In each case app's Kustomization has just applied its change, and another of the same source is still at work.
func TestAReleaseThatNoOtherApplyCanReachNeedsNoQuiet(t *testing.T) {
	settings := model.Values{Kind: model.KindConfigMap, Name: "settings"}
	for name, tc := range map[string]struct {
		edit   func(*model.Release, *model.Kustomization)
		lifted bool
	}{
		"it comes whole": {edit: func(*model.Release, *model.Kustomization) {}, lifted: true},
		"with its values": {lifted: true, edit: func(r *model.Release, k *model.Kustomization) {
			r.Values, k.Supplies = []model.Values{settings}, []model.Ref{r.ValuesRef(settings)}
		}},
		"its values may be in the other": {edit: func(r *model.Release, _ *model.Kustomization) { r.Values = []model.Values{settings} }},
		"its source may be":              {edit: func(r *model.Release, _ *model.Kustomization) { r.Source.Name = "absent" }},
		"a lower wave may be":            {edit: func(r *model.Release, _ *model.Kustomization) { inWave(1)(r) }},
		"a person changed it afterwards": {edit: func(_ *model.Release, k *model.Kustomization) { k.Seen = at(-time.Millisecond) }},
	} {
		w := newWorld()
		git := w.source(model.KindGitRepository, "git", nil)
		own, other := w.kustomization("app", git), w.kustomization("other", git)
		own.Seen, other.Stage, other.Seen = at(10*time.Millisecond), model.StageApplying, at(50*time.Millisecond)
		r := w.add("app", ownedBy("app"), held)
		r.Source, r.Hold.ForSpec = w.source(model.KindOCIRepository, "chart", nil).Ref, true
		tc.edit(r, own)
		assert.Equal(t, onlyIf(tc.lifted, "lift app"), w.decide(100*time.Millisecond).writes(), name)
	}
}
