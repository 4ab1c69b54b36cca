package rollout

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/fluxwave/fluxwave/internal/order"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

var (
	now       = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	forbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
)

func TestOpenSaysWhatIsWrong(t *testing.T) {
	for code, want := range map[int]string{
		http.StatusNotFound:     "install Flux 2.8 or later",
		http.StatusUnauthorized: "refused your credentials",
		http.StatusForbidden:    "you may not list HelmReleases in namespace shop",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }))
		_, err := Open(t.Context(), &rest.Config{Host: server.URL}, Options{Namespace: "shop"})
		server.Close()
		assert.ErrorContains(t, err, want)
	}
}

func TestOpenGivesUpOnASilentCluster(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	_, err := Open(t.Context(), &rest.Config{Host: server.URL, Timeout: 50 * time.Millisecond}, Options{})
	assert.ErrorContains(t, err, "can't reach the cluster at "+server.URL)
}

func held(name string, wave int32) *model.Release {
	at := now.Add(-10 * time.Second)
	return &model.Release{
		Key: model.Key{Namespace: "shop", Name: name}, Settings: model.Settings{Wave: model.WaveOf(wave)},
		Hold: &model.Hold{ID: "id", At: at, Seen: at, Renewed: at},
	}
}

func snapshotOf(releases ...*model.Release) *model.Snapshot {
	return &model.Snapshot{Releases: releases, Watched: map[model.Kind]bool{model.KindHelmRelease: true, model.KindHelmChart: true}}
}

func TestWhatIsUnseenIsNotMissing(t *testing.T) {
	db, app := held("db", 0), held("app", 1)
	db.DependsOn = []model.Dependency{{Key: model.Key{Namespace: "infra", Name: "dns"}}}
	db.Source, db.ChartSpec = model.Ref{Kind: model.KindHelmChart, Key: model.Key{Namespace: "flux-system", Name: "shop-db"}}, "spec"
	failures := map[model.Kind]error{
		model.KindNamespace: forbidden, model.KindKustomization: forbidden,
		model.KindExternalArtifact: apierrors.NewNotFound(schema.GroupResource{}, ""),
	}

	v := access{only: "shop"}.view(snapshotOf(db, app), failures, now, order.DefaultOptions())
	require.Len(t, v.Decision.Results, 2)
	assert.Same(t, db, v.Decision.Results[0].Release)
	assert.Equal(t, "shop/app waits for shop/db (wave 0): may be waiting for HelmRelease infra/dns, which you may not read", v.Decision.Results[1].Sentence())
	assert.Empty(t, v.Decision.Findings)
	require.Len(t, v.Notes, 3)
	assert.Contains(t, v.Notes[1], "You may not list kustomizations, so")
	assert.NoError(t, v.Lost)
}

func TestANamespaceThatCanBeFetchedCounts(t *testing.T) {
	s := access{only: "shop", fetched: map[string]*model.Namespace{"shop": {Enabled: true, Group: "platform"}}}
	v := s.view(snapshotOf(held("db", 0)), nil, now, order.DefaultOptions())
	assert.Equal(t, "@platform", v.Decision.Results[0].Group.String())
	assert.Len(t, v.Notes, 1)
}

func TestALostWatchIsTold(t *testing.T) {
	v := access{}.view(snapshotOf(), map[model.Kind]error{model.KindHelmRelease: errors.New("refused")}, now, order.DefaultOptions())
	assert.Equal(t, []string{"This may be out of date: can't watch helmreleases: refused."}, v.Notes)
	assert.Error(t, v.Lost)
}

func TestTheWatcherIsIdleOnlyIfTheSameLiftStaysDue(t *testing.T) {
	var w watcher
	idle := func(after time.Duration, hold string) bool {
		db := held("db", 0)
		db.Hold.ID, db.Version = hold, after.String()
		v := access{}.view(snapshotOf(db), nil, now.Add(after), order.DefaultOptions())
		w.noteIfDown(v)
		return v.WatcherDown
	}
	assert.False(t, idle(0, "1"))
	assert.False(t, idle(overdue, "2"))
	assert.True(t, idle(2*overdue, "2"))
}

func TestAnUnreadableRecordIsNamedOnlyWhereItMayHideARefusal(t *testing.T) {
	notes := func(only string, controls model.Controls) string {
		snapshot := &model.Snapshot{
			Namespaces: map[string]*model.Namespace{"shop": {Enabled: true, Controls: controls}},
			Watched:    map[model.Kind]bool{model.KindNamespace: true, model.KindKustomization: true},
		}
		return strings.Join(access{only: only}.view(snapshot, map[model.Kind]error{model.KindRecord: forbidden}, now, order.DefaultOptions()).Notes, "\n")
	}
	assert.Contains(t, notes("shop", model.Controls{Frozen: true}), "a commit that the controls of shop refuse is unseen")
	assert.NotContains(t, strings.ToLower(notes("shop", model.Controls{})), "configmap")
	assert.Empty(t, notes("", model.Controls{Frozen: true}))
}
