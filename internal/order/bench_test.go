package order

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// BenchmarkDecide decides after a change of one release's status, as the watcher
// mostly does, and after a move, which builds the graph anew.
func BenchmarkDecide(b *testing.B) {
	for _, releases := range []int{500, 5000, 50000} {
		w := benchmarkWorld(releases)
		for _, change := range []struct {
			name string
			edit trait
		}{{"status", acting}, {"move", inWave(-1)}} {
			later := w.Snapshot
			later.Releases = slices.Clone(later.Releases)
			later.Releases[1] = new(*later.Releases[1])
			change.edit(later.Releases[1])
			b.Run(fmt.Sprint(change.name, "/", releases), func(b *testing.B) {
				b.ReportAllocs()
				var d Decider
				snapshots := [2]*Snapshot{&w.Snapshot, &later}
				d.Decide(&later, at(time.Second), w.opts)
				for n := 0; b.Loop(); n++ {
					d.Decide(snapshots[n%2], at(time.Second), w.opts)
				}
			})
		}
	}
}

// benchmarkWorld has groups of 100 releases in 10 waves, each group with a
// Kustomization. Each release has a HelmChart, a tenth are held, and a tenth have a `dependsOn`.
func benchmarkWorld(releases int) *world {
	w := newWorld()
	repo, git := w.source(KindHelmRepository, "charts", floating), w.source(KindGitRepository, "git", floating)
	var owner *Kustomization
	for i := range releases {
		namespace := fmt.Sprintf("ns%d", i/100)
		if i%100 == 0 {
			w.Namespaces[namespace] = &Namespace{Enabled: true}
			owner = w.kustomization(namespace, git)
		}
		r := w.add(fmt.Sprintf("%s/r%d", namespace, i), inWave(i/10%10))
		r.Kustomization, owner.Checks = owner.Key, append(owner.Checks, r.Ref())
		w.chart(r, repo, false)
		switch i % 10 {
		case 0:
			held(r)
		case 5:
			after(fmt.Sprintf("%s/r%d", namespace, i-1))(r)
		}
	}
	return w
}
