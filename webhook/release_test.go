package webhook

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"pgregory.net/rapid"

	"github.com/fluxwave/fluxwave/internal/hold"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

func TestMain(m *testing.M) {
	if flag.Set("rapid.seed", "1") != nil { // A default: the command line still counts.
		panic("rapid's flags have changed")
	}
	os.Exit(m.Run())
}

var newChart = hold.ForChart(hold.Revision{Source: model.Ref{Kind: model.KindHelmChart, Key: shop("chart")}, Revision: "2.0.0"})

// Later releases must read what this pins.
func TestWhatIsStored(t *testing.T) {
	f := newFixture()
	held := f.command(t, f.store(t, nil, app("a", "cache")), newChart)
	assert.Equal(t, map[string]string{
		"fluxwave.dev/wave":               "1",
		"fluxwave.dev/held":               "2026-01-01T12:00:00.001Z,spec,2",
		"fluxwave.dev/awaits":             "HelmChart/shop/chart=2.0.0",
		"reconcile.fluxcd.io/requestedAt": "2026-01-01T12:00:00.001Z",
	}, held.Annotations)
	edge := helmv2.DependencyReference{Name: "db", ReadyExpr: "self.status.observedGeneration == self.metadata.generation || " +
		"dep.status.observedGeneration == dep.metadata.generation && dep.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True') // fluxwave"}
	assert.Equal(t, []helmv2.DependencyReference{{Name: "cache"}, edge, {Name: "held-by-fluxwave"}}, held.Spec.DependsOn)

	lifted := f.command(t, held, map[string]string{"fluxwave.dev/lift": "2026-01-01T12:00:00.001Z,spec,2"})
	assert.Equal(t, map[string]string{
		"fluxwave.dev/wave":               "1",
		"fluxwave.dev/lifted":             "2026-01-01T12:00:00.005Z,lift,3",
		"reconcile.fluxcd.io/requestedAt": "2026-01-01T12:00:00.001Z",
	}, lifted.Annotations)
	assert.Equal(t, []helmv2.DependencyReference{{Name: "cache"}, edge}, lifted.Spec.DependsOn)
}

func TestAStaleCommandDoesNothing(t *testing.T) {
	f := newFixture()
	first := f.store(t, nil, app("a"))
	for name, second := range map[string]*helmv2.HelmRelease{
		"spec": f.store(t, first, app("b")), "chart": f.command(t, first, newChart), "values": f.command(t, first, hold.ForValues(model.ValuesWrite{Ref: model.Ref{Kind: model.KindConfigMap, Key: shop("values")}})),
	} {
		assert.True(t, marksOf(f.command(t, second, hold.Lift(marksOf(first).ID(), nil))).Gate, name)
		assert.True(t, marksOf(f.command(t, second, hold.Skip(marksOf(first).ID()))).Gate, name)
	}
}

func TestALiftThatWasStoredDoesNotLetAResumeThrough(t *testing.T) {
	f := newFixture()
	suspended := f.store(t, nil, app("a"))
	suspended.Spec.Suspend, suspended.Annotations[hold.KeyLift] = true, marksOf(suspended).ID()
	resumed := suspended.DeepCopy()
	resumed.Spec.Suspend = false
	assert.True(t, marksOf(f.store(t, suspended, resumed)).Gate)
}

func TestASkipCoversItsOwnChartOnly(t *testing.T) {
	f := newFixture()
	held := f.store(t, nil, app("a"))
	skipped := f.command(t, held, hold.Skip(marksOf(held).ID()))
	assert.Empty(t, skipped.Spec.DependsOn)
	assert.Len(t, f.warnings, 1)
	assert.False(t, marksOf(f.command(t, skipped, newChart)).Gate)

	skipped.Status.LastAttemptedGeneration = skipped.Generation
	assert.True(t, marksOf(f.command(t, skipped, newChart)).Gate)
}

func TestAHoldIsTakenBackIfAnotherWebhookRestoresTheSpec(t *testing.T) {
	f := newFixture()
	defaulted := app("a")
	defaulted.Spec.MaxHistory = new(7)
	stored := f.store(t, nil, defaulted)
	stored = f.command(t, stored, hold.Lift(marksOf(stored).ID(), nil))

	first := call(t, f.admitRelease, stored, app("a"))
	require.True(t, marksOf(first).Gate)
	first.Spec.MaxHistory = new(7)
	second := call(t, f.admitRelease, stored, first)
	assert.Equal(t, stored.Spec, second.Spec)
	assert.Equal(t, stored.Annotations, second.Annotations)
}

func TestAStoredBadValueDoesNotStopALift(t *testing.T) {
	f := newFixture()
	held := f.store(t, nil, app("a"))
	held.Annotations[hold.KeyWave] = "two"
	assert.False(t, marksOf(f.command(t, held, hold.Lift(marksOf(held).ID(), nil))).Gate)
}

func TestWhatDependsOnOthersGetsAWarning(t *testing.T) {
	f := newFixture()
	f.releases[0].Wave = model.WaveOf(2)
	raw, err := json.Marshal(app("a", "db"))
	require.NoError(t, err)
	response, _ := f.admitRelease(t.Context(), request("HelmRelease", nil, raw))
	assert.True(t, response.Allowed)
	require.Len(t, response.Warnings, 1)
	assert.Contains(t, response.Warnings[0], "shop/app: wave 1 is set aside")
}

// Whatever happens to a release, store checks each write for a second call, the
// author's spec passes through, applying it again changes nothing, and leaving gives it back.
func TestAdmissionIsIdempotent(t *testing.T) {
	manifests := rapid.Custom(func(t *rapid.T) *helmv2.HelmRelease {
		names := rapid.SampledFrom([]string{"a", "b", "db"})
		return app(names.Draw(t, "name"), rapid.SliceOfN(names, 0, 2).Draw(t, "dependsOn")...)
	})
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture()
		manifest := manifests.Draw(t, "manifest")
		stored := f.store(t, nil, manifest)
		t.Repeat(map[string]func(*rapid.T){
			"replace": func(t *rapid.T) {
				next := manifests.Draw(t, "manifest")
				changed := !assert.ObjectsAreEqual(manifest.Spec, next.Spec)
				before := marksOf(stored)
				manifest, stored = next, f.store(t, stored, next)
				require.Equal(t, changed, marksOf(stored).Gate && marksOf(stored).Held != before.Held)
			},
			"lift": func(t *rapid.T) {
				stored = f.command(t, stored, hold.Lift(marksOf(stored).ID(), []model.Key{shop("db")}))
				require.False(t, marksOf(stored).Gate)
			},
			"command": func(t *rapid.T) {
				stored = f.command(t, stored, rapid.SampledFrom([]hold.Command{
					newChart, hold.ForValues(model.ValuesWrite{Ref: model.Ref{Kind: model.KindConfigMap, Key: shop("values")}}), hold.Leave(), hold.Skip(marksOf(stored).ID()), hold.Lift("stale", nil),
					{hold.KeyHold: "once"}, {hold.KeySkip: "once"},
				}).Draw(t, "command"))
			},
			"index moves on": func(t *rapid.T) { f.releases[0].Wave = model.WaveOf(rapid.Int32Range(0, 2).Draw(t, "wave")) },
			"": func(t *rapid.T) {
				again := call(t, f.admitRelease, stored, manifest)
				require.Equal(t, stored.Spec, again.Spec)
				require.Equal(t, stored.Annotations, again.Annotations)

				left := call(t, f.admitLeaving, stored, stored)
				require.Equal(t, manifest.Spec, left.Spec)
				require.Equal(t, manifest.Annotations, left.Annotations)
			},
		})
	})
}

// FuzzAdmitRelease checks that any answer is a patch that applies, and that leaves the author's spec alone.
func FuzzAdmitRelease(f *testing.F) {
	f.Add([]byte(nil), []byte(`{"metadata":{"name":"a"},"spec":{"future":{"n":12345678901234567890}}}`))
	f.Add([]byte(`{"metadata":{"resourceVersion":"2"},"spec":{"dependsOn":[{"name":"held-by-fluxwave"}]}}`),
		[]byte(`{"metadata":{"annotations":{"fluxwave.dev/lift":"none","fluxwave.dev/edges":"a/b"}},"spec":{"dependsOn":[]}}`))
	f.Add([]byte(nil), []byte(`{"metadata":{"annotations":{"fluxwave.dev/skip":"","reconcile.fluxcd.io/forceAt":"x"}},"spec":{"dependsOn":7}}`))
	f.Add([]byte(nil), []byte(`{"metadata":{"Annotations":{"a":"b"}},"spec":{"dependsOn":[{"Name":"held-by-fluxwave"}]}}`))
	f.Fuzz(func(t *testing.T, old, next []byte) {
		// The API server sends canonical JSON that has these two keys.
		var object struct{ Metadata, Spec json.RawMessage }
		var keys map[string]json.RawMessage
		if json.Unmarshal(next, &object) != nil || json.Unmarshal(next, &keys) != nil || len(keys) != 2 ||
			!strings.HasPrefix(string(keys["metadata"]), "{") || keys["spec"] == nil {
			t.Skip()
		}
		response, _ := newFixture().admitRelease(t.Context(), request("HelmRelease", old, next))
		before, err := hold.Decode(next)
		if err != nil {
			require.Empty(t, response.Patches)
			return
		}
		after, err := hold.Decode(applyPatch(t, response, next))
		require.NoError(t, err)
		require.True(t, after.SameAuthorSpec(before))
	})
}

// BenchmarkAdmitRelease admits a change with 10 KiB of values, in a group of 100.
func BenchmarkAdmitRelease(b *testing.B) {
	encode := func(name string) []byte {
		release := app(name)
		release.Spec.Values = &apiextensionsv1.JSON{Raw: fmt.Appendf(nil, `{"text":%q}`, strings.Repeat("x", 10<<10))}
		raw, err := json.Marshal(release)
		require.NoError(b, err)
		return raw
	}
	req := request("HelmRelease", encode("old"), encode("new"))
	f := newFixture()
	for i := range 100 {
		f.releases = append(f.releases, &model.Release{Key: shop(fmt.Sprint(i)), Settings: model.Settings{Wave: model.WaveOf(int32(i % 10))}})
	}
	for b.Loop() {
		f.admitRelease(b.Context(), req)
	}
}
