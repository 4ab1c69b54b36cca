// Package upstream serves what Flux's sources point at: a chart repository, an
// OCI registry, a Git server and a bucket, on loopback unless FLUXWAVE_E2E_HOST
// names another address.
package upstream

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/repo"
	"sigs.k8s.io/yaml"
)

// Chart is a packaged chart.
type Chart struct {
	*chart.Chart
	Archive []byte
}

// Package packages the chart in a folder under another name and version.
func Package(dir, name, version string) (Chart, error) {
	c, err := loader.Load(dir)
	if err != nil {
		return Chart{}, err
	}
	c.Metadata.Name, c.Metadata.Version = name, version
	out, err := os.MkdirTemp("", "chart")
	if err != nil {
		return Chart{}, err
	}
	defer os.RemoveAll(out)
	path, err := chartutil.Save(c, out)
	if err != nil {
		return Chart{}, err
	}
	archive, err := os.ReadFile(path)
	return Chart{c, archive}, err
}

// Files returns the chart as it would lie in a folder, by path.
func (c Chart) Files(dir string) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, f := range c.Raw {
		files[dir+"/"+f.Name] = f.Data
	}
	var err error
	files[dir+"/Chart.yaml"], err = yaml.Marshal(c.Metadata)
	return files, err
}

// ChartRepository is a Helm repository over HTTP.
type ChartRepository struct {
	*httptest.Server
	stalls stalls

	mu           sync.Mutex
	index        *repo.IndexFile
	archives     map[string][]byte
	indexFetches int
	down         bool
}

// NewChartRepository starts an empty repository. The caller must close it.
func NewChartRepository() *ChartRepository {
	r := &ChartRepository{index: repo.NewIndexFile(), archives: map[string][]byte{}}
	r.Server = newServer(http.HandlerFunc(r.serve))
	return r
}

// Push publishes a chart.
func (r *ChartRepository) Push(c Chart) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	file := archiveName(c.Name(), c.Metadata.Version)
	r.archives[file] = c.Archive
	sum := sha256.Sum256(c.Archive)
	return r.index.MustAdd(c.Metadata, file, r.URL, hex.EncodeToString(sum[:]))
}

// Stall makes the downloads of a chart hang until resume is called.
func (r *ChartRepository) Stall(name, version string) (resume func()) {
	return r.stalls.begin(archiveName(name, version))
}

// SetDown makes the repository fail every request, or work again.
func (r *ChartRepository) SetDown(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = down
}

// IndexFetches counts the requests for the index.
func (r *ChartRepository) IndexFetches() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.indexFetches
}

func (r *ChartRepository) serve(w http.ResponseWriter, req *http.Request) {
	file := strings.TrimPrefix(req.URL.Path, "/")
	body, status := r.lookUp(file)
	if status == http.StatusOK {
		r.stalls.await(req, file)
	}
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

func (r *ChartRepository) lookUp(file string) (body []byte, status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if file == "index.yaml" {
		r.indexFetches++
	}
	switch archive, ok := r.archives[file]; {
	case r.down:
		return nil, http.StatusServiceUnavailable
	case ok:
		return archive, http.StatusOK
	case file != "index.yaml":
		return nil, http.StatusNotFound
	}
	index, err := yaml.Marshal(r.index)
	if err != nil {
		return nil, http.StatusInternalServerError
	}
	return index, http.StatusOK
}

func archiveName(name, version string) string {
	return name + "-" + version + ".tgz"
}
