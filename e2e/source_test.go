//go:build e2e

package e2e

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxwave/fluxwave/e2e/upstream"
	"github.com/fluxwave/fluxwave/internal/hold"
)

func TestAVersionPushedAMomentAgoIsDeployed(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.push("probe", "1.1.0")
	s.apply(s.release("app", chart("probe", "1.1.0")))
	s.awaitRevision(1, "app")
	s.assertDeployed("app", "1.1.0", "")

	// A pinned version that is already built causes no refresh.
	fetches := s.charts.IndexFetches()
	s.apply(s.release("app", chart("probe", "1.1.0"), value("new")))
	s.awaitRevision(2, "app")
	assert.Equal(t, fetches, s.charts.IndexFetches())

	// Flux shows its own error until the push comes.
	s.apply(s.release("app", chart("probe", "1.2.0"), value("newer")))
	s.awaitMessage("app", "no 'probe' chart with version matching '1.2.0' found")
	assert.False(t, isHeld(s.get("app")))
	s.push("probe", "1.2.0")
	s.awaitRevision(3, "app")
	s.assertDeployed("app", "1.2.0", "newer")

	// The HelmChart stalls until the refresh, and then looks ready a moment before it is.
	s.push("probe", "1.3.0")
	s.apply(s.release("app", chart("probe", "1.3.0"), value("newest")))
	s.awaitRevision(4, "app")
	s.assertDeployed("app", "1.3.0", "newest")
}

func aHundredReleasesCauseOneRefresh(t *testing.T) {
	s := newStory(t)
	s.block()
	s.push("probe", "1.1.0")
	fetches := s.charts.IndexFetches()
	for i := range 100 {
		s.apply(s.release(fmt.Sprintf("app-%d", i), wave(0), chart("probe", "1.1.0")))
	}
	for i := range 100 {
		s.awaitReady(s.helmChart(fmt.Sprintf("app-%d", i)))
	}
	assert.Equal(t, fetches+1, s.charts.IndexFetches())
}

func TestNewValuesAndANewChartMakeOneUpgrade(t *testing.T) {
	stories := map[string]func(*testing.T){}
	// Each sets up a source, and returns how to use it and how to publish 1.1.0 behind it.
	for name, setUp := range map[string]func(*story) (source option, publish func()){
		"range": func(s *story) (option, func()) {
			return chart("probe", "1.x"), func() { s.push("probe", "1.1.0") }
		},
		"range in another namespace": func(s *story) (option, func()) {
			other := newPlainStory(s.T)
			return all(chart("probe", "1.x"), from(sourcev1.HelmRepositoryKind, other.repositoryKey())), func() { other.push("probe", "1.1.0") }
		},
		"HelmChart": func(s *story) (option, func()) {
			s.apply(&sourcev1.HelmChart{ObjectMeta: s.meta("shared"), Spec: sourcev1.HelmChartSpec{
				Chart: "probe", Version: "1.x", Interval: hour,
				SourceRef: sourcev1.LocalHelmChartSourceReference{Kind: sourcev1.HelmRepositoryKind, Name: s.ns},
			}})
			return chartRef(sourcev1.HelmChartKind, "shared"), func() { s.push("probe", "1.1.0") }
		},
		"OCIRepository": func(s *story) (option, func()) {
			registry := s.newRegistry()
			s.apply(registry.source("probe", sourcev1.OCIRepositoryRef{SemVer: "1.x"}))
			return chartRef(sourcev1.OCIRepositoryKind, "probe"), func() { registry.push("probe", "1.1.0") }
		},
		"OCI HelmRepository": func(s *story) (option, func()) {
			registry := s.newRegistry()
			s.apply(&sourcev1.HelmRepository{ObjectMeta: s.meta("oci"), Spec: sourcev1.HelmRepositorySpec{
				Type: sourcev1.HelmRepositoryTypeOCI, URL: registry.Repository(), Insecure: true, Interval: hour,
			}})
			return all(chart("probe", "1.x"), from(sourcev1.HelmRepositoryKind, "oci")), func() { registry.push("probe", "1.1.0") }
		},
		"Git": func(s *story) (option, func()) {
			git := s.newGit("git", s.chartFiles("1.0.0"))
			return all(chart("probe", ""), from(sourcev1.GitRepositoryKind, "git")), func() { git.commit(s.chartFiles("1.1.0")) }
		},
		"Bucket": func(s *story) (option, func()) {
			bucket := upstream.NewBucket()
			s.Cleanup(bucket.Close)
			bucket.Put(s.chartFiles("1.0.0"))
			s.apply(&sourcev1.Bucket{ObjectMeta: s.meta("bucket"), Spec: sourcev1.BucketSpec{
				BucketName: upstream.BucketName, Endpoint: bucket.Listener.Addr().String(), Region: "local", Insecure: true, Interval: hour,
			}})
			return all(chart("probe", ""), from(sourcev1.BucketKind, "bucket")), func() { bucket.Put(s.chartFiles("1.1.0")) }
		},
	} {
		tell := func(s *story) {
			source, publish := setUp(s)
			s.apply(s.release("app", source))
			s.awaitRevision(1, "app")

			publish()
			s.apply(s.release("app", source, value("new")))
			s.awaitRevision(2, "app")
			if s.enabled {
				s.assertDeployed("app", "1.1.0", "new")
				assert.Empty(s, s.events("", "OrderNotGuaranteed"))
			} else {
				s.assertDeployed("app", "1.0.0", "new")
			}
		}
		defer offer(t, name+" with Flux alone", func(t *testing.T) { tell(newPlainStory(t)) })()
		stories[name] = func(t *testing.T) { tell(newStory(t)) }
	}
	t.Parallel()
	sideBySide(t, stories)
}

func all(options ...option) option {
	return func(r *helmv2.HelmRelease) {
		for _, option := range options {
			option(r)
		}
	}
}

func TestResumingRefreshesTheChainFirst(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.apply(s.release("app", chart("probe", "1.x")))
	s.awaitRevision(1, "app")

	s.mustRun("", "flux", "suspend", "helmrelease", "app")
	s.push("probe", "1.1.0")
	s.patch(s.named("app"), `{"spec": {"values": {"value": "new"}}}`)
	s.mustRun("", "flux", "resume", "helmrelease", "app")
	s.awaitRevision(2, "app")
	s.assertDeployed("app", "1.1.0", "new")
}

func TestASourceThatFailsHoldsNothing(t *testing.T) {
	t.Parallel()
	s, down, suspended := newStory(t), newStory(t), newStory(t)
	s.apply(s.release("app", chart("absent", "1.0.0")))
	down.charts.SetDown(true)
	down.apply(down.release("app"))
	suspended.patch(suspended.repository(), `{"spec": {"suspend": true}}`)
	suspended.push("probe", "1.1.0")
	suspended.apply(suspended.release("app", chart("probe", "1.1.0")))

	for story, message := range map[*story]string{s: "no chart name found", down: "503 Service Unavailable", suspended: "matching '1.1.0'"} {
		story.awaitMessage("app", message)
		assert.False(t, isHeld(story.get("app")))
	}
	assert.Empty(t, suspended.requests("helmrepositories"))
}

func TestAnUnverifiedChartGetsAWarning(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.apply(s.release("app", chart("probe", "1.x")))
	s.awaitRevision(1, "app")

	s.charts.SetDown(true)
	s.apply(s.release("app", chart("probe", "1.x"), value("new")))
	s.awaitRevision(2, "app")
	s.awaitEvent("app", "OrderNotGuaranteed", "could not be refreshed")
}

func TestRefreshesAreRateLimited(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	s := newStory(t)
	start := time.Now()
	for i := range 7 {
		s.apply(s.release("app", chart("probe", "1.x"), annotated(hold.KeyHold, strconv.Itoa(i))))
		s.awaitCurrent("app")
	}
	// A burst of 5, and then one in 5 s. A slow machine only makes more room.
	refreshes := s.requests("helmrepositories")
	require.Len(t, refreshes, 7)
	assert.GreaterOrEqual(t, refreshes[6].At.Sub(start), 10*time.Second)
}

func TestAChartsVersionMayHaveAVThatItsTagLacks(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	registry := s.newRegistry()
	require.NoError(t, registry.PushAs(s.pack("mirrored", "v1.0.0"), "1.0.0"))
	s.apply(&sourcev1.HelmRepository{ObjectMeta: s.meta("mirror"), Spec: sourcev1.HelmRepositorySpec{
		Type: sourcev1.HelmRepositoryTypeOCI, URL: registry.Repository(), Insecure: true,
	}})
	s.apply(s.release("app", wave(1)), s.release("db", wave(0), chart("mirrored", "1.0.0"), from(sourcev1.HelmRepositoryKind, "mirror")))
	s.assertOrder(1, "db", "app")
	assert.Equal(t, "v1.0.0", s.get("db").Status.LastAttemptedRevision)
	s.assertNoWarning()
}
