package upstream

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	ociregistry "github.com/google/go-containerregistry/pkg/registry"
	"helm.sh/helm/v3/pkg/registry"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Registry is an OCI registry over plain HTTP.
type Registry struct {
	*httptest.Server
	delay  atomic.Int64
	stalls stalls
}

// NewRegistry starts an empty registry. The caller must close it.
func NewRegistry() *Registry {
	r, handler := &Registry{}, ociregistry.New(ociregistry.Logger(log.New(io.Discard, "", 0)))
	r.Server = newServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodGet && strings.Contains(req.URL.Path, "/blobs/") {
			r.stalls.await(req, "blobs")
			time.Sleep(time.Duration(r.delay.Load()))
		}
		handler.ServeHTTP(w, req)
	}))
	return r
}

// SetDelay makes each download of a chart take this long.
func (r *Registry) SetDelay(delay time.Duration) { r.delay.Store(int64(delay)) }

// Stall makes the downloads of charts hang until resume is called.
func (r *Registry) Stall() (resume func()) { return r.stalls.begin("blobs") }

// Source is the spec of an OCIRepository that takes a chart from here, and polls once an hour.
func (r *Registry) Source(chart string, ref sourcev1.OCIRepositoryRef) sourcev1.OCIRepositorySpec {
	return sourcev1.OCIRepositorySpec{
		URL: r.Repository() + "/" + chart, Insecure: true, Interval: metav1.Duration{Duration: time.Hour}, Reference: &ref,
		LayerSelector: &sourcev1.OCILayerSelector{MediaType: registry.ChartLayerMediaType, Operation: sourcev1.OCILayerCopy},
	}
}

// Repository is the URL under which the charts lie.
func (r *Registry) Repository() string {
	return "oci://" + r.Listener.Addr().String() + "/charts"
}

// Push publishes a chart, as `helm push` does.
func (r *Registry) Push(c Chart) error { return r.PushAs(c, c.Metadata.Version) }

// PushAs publishes a chart under any tag, as a mirror may.
func (r *Registry) PushAs(c Chart, tag string) error {
	client, err := registry.NewClient(registry.ClientOptPlainHTTP(), registry.ClientOptWriter(io.Discard))
	if err != nil {
		return err
	}
	_, err = client.Push(c.Archive, r.Listener.Addr().String()+"/charts/"+c.Name()+":"+tag, registry.PushOptStrictMode(false))
	return err
}
