//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/labels"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/e2e/upstream"
)

// diffStory runs fluxwave diff in one namespace, through a proxy that fails the test on any request but a GET.
type diffStory struct {
	*story
	kubeconfig string
	registry   *ociRegistry
}

func newDiffStory(t *testing.T) *diffStory {
	t.Parallel()
	needsLocalPlane(t)
	s := &diffStory{story: newStory(t), kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	s.registry = s.newRegistry()
	s.publish("1.0.0")

	server, err := url.Parse(cluster.Config.Host)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport, err = rest.TransportFor(cluster.Config)
	require.NoError(t, err)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodGet, r.Method, "diff wrote to %s", r.URL)
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	require.NoError(t, os.WriteFile(s.kubeconfig, fmt.Appendf(nil,
		"{clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c, namespace: %s}}], current-context: c}", front.URL, s.ns), 0o600))
	return s
}

func diffSource(kind, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: %s, metadata: {name: %s}, spec: {interval: 1h, %s}}\n", kind, name, spec)
}

func diffRelease(name string, wave int, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: %s, annotations: {fluxwave.dev/wave: '%d'}},\n"+
		" spec: {interval: 1h, install: {disableWait: true}, upgrade: {disableWait: true}, %s}}\n", name, wave, spec)
}

func (s *diffStory) chart(spec string) string {
	return "chart: {spec: {sourceRef: {kind: HelmRepository, name: " + s.ns + "}, " + spec + "}}"
}

// publish pushes the chart in testdata/diff to the repository and the registry.
func (s *diffStory) publish(version string) {
	c, err := upstream.Package("testdata/diff", "diff", version)
	require.NoError(s, err)
	require.NoError(s, s.charts.Push(c))
	require.NoError(s, s.registry.Push(c))
}

func (s *diffStory) applyYAML(manifests string) {
	s.Helper()
	s.mustRun("---\n"+manifests, "kubectl", "apply", "--server-side", "-f", "-")
}

// diff runs the command, with the manifests on standard input if there are any.
func (s *diffStory) diff(wantCode int, manifests string, args ...string) string {
	s.Helper()
	binary, err := plane.Fluxwave(s.Context())
	require.NoError(s, err)
	if manifests != "" {
		args = append(args, "-f", "-")
	}
	cmd := cluster.Command(s.Context(), binary, append([]string{"diff", "--kubeconfig", s.kubeconfig}, args...)...)
	cmd.Env = append(cmd.Env, "DOCKER_CONFIG="+s.TempDir())
	cmd.Stdin = strings.NewReader(manifests)
	out, _ := cmd.CombinedOutput()
	s.Logf("fluxwave diff %s\n%s", strings.Join(args, " "), out)
	require.Equal(s, wantCode, cmd.ProcessState.ExitCode())
	return string(out)
}

// diffStored is a revision in Helm's storage, with the YAML of each object by its kind and name.
type diffStored struct {
	revision int
	objects  map[string]string
}

func (s *diffStory) stored(namespace, name string) diffStored {
	s.Helper()
	secrets := corev1client.NewForConfigOrDie(cluster.Config).Secrets(namespace)
	last, err := storage.Init(driver.NewSecrets(secrets)).Last(name)
	require.NoError(s, err)
	stream := bytes.NewBufferString(last.Manifest)
	for _, hook := range last.Hooks {
		stream.WriteString("\n---\n" + hook.Manifest)
	}
	objects, err := plane.Decode(stream.Bytes())
	require.NoError(s, err)
	stored := diffStored{revision: last.Version, objects: map[string]string{}}
	for _, o := range objects {
		text, err := yaml.Marshal(o.Object)
		require.NoError(s, err)
		stored.objects[o.GetKind()+" "+o.GetName()] = string(text)
	}
	return stored
}

var (
	diffObjectLine = regexp.MustCompile(`^--- (\w+ [\w.-]+)`)
	// diffMasked matches the objects that hold a password or a time, which the scenarios check by themselves.
	diffMasked = regexp.MustCompile(`^Secret |-clock$`)
)

// section returns what the output says about one release.
func (s *diffStory) section(out, release string) string {
	s.Helper()
	_, rest, found := strings.Cut(out, "\n"+s.ns+"/"+release+": ")
	require.True(s, found, "%s is missing", release)
	section, _, _ := strings.Cut(rest, "\n\n")
	return section + "\n"
}

// cameTrue checks that Helm acted once if that was predicted, and changed just the predicted lines.
func (s *diffStory) cameTrue(section string, before, after diffStored) {
	s.Helper()
	if strings.HasPrefix(section, "no upgrade") {
		assert.Equal(s, before.revision, after.revision)
		return
	}
	assert.Equal(s, before.revision+1, after.revision)

	var predicted, happened []string
	note := func(lines *[]string, object, line string) {
		if (line[0] == '+' || line[0] == '-') && !diffMasked.MatchString(object) {
			*lines = append(*lines, object+": "+strings.TrimRight(line, "-\n"))
		}
	}
	object := ""
	for line := range strings.Lines(section) {
		if match := diffObjectLine.FindStringSubmatch(line); match != nil {
			object = match[1]
		} else {
			note(&predicted, object, line)
		}
	}
	for object := range labels.Merge(before.objects, after.objects) {
		lines := slices.Collect(strings.Lines(udiff.Unified("a", "b", before.objects[object], after.objects[object])))
		for _, line := range lines[min(len(lines), 2):] {
			note(&happened, object, line)
		}
	}
	assert.ElementsMatch(s, happened, predicted)
}
