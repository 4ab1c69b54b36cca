package repo_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	corev1 "k8s.io/api/core/v1"
	kyaml "sigs.k8s.io/yaml"

	"github.com/fluxwave/fluxwave/internal/cli/repo"
)

const (
	head = "apiVersion: v1\nkind: ConfigMap\n"
	one  = head + "metadata:\n  name: a\n"
	two  = one + "---\n" + head + "metadata:\n  name: é\n"

	secretHead = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\n"
)

func read(text string) (*repo.Set, error) {
	return repo.Read([]string{repo.Stdin}, strings.NewReader(text))
}

func readOne(t *testing.T, text string) *repo.Object {
	t.Helper()
	set, err := read(text)
	require.NoError(t, err)
	require.Len(t, set.Objects, 1)
	return set.Objects[0]
}

func names(set *repo.Set) string {
	var names []string
	for _, o := range set.Objects {
		names = append(names, fmt.Sprintf("%s:%d", o.GetName(), o.Position.Line))
	}
	return strings.Join(names, " ")
}

func encode(e encoding.Encoding, text string) string {
	encoded, err := e.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return encoded
}

func asJSON(name string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}}`
}

var forms = []struct{ name, text, want string }{
	{"nothing", "", ""},
	{"only comments", "# none\n---\n", ""},
	{"documents", two, "a:1 é:6"},
	{"empty documents", "---\n---\n# Source: x\n---\n" + one + "...\n---\nnull\n", "a:5"},
	{"CRLF", strings.ReplaceAll(two, "\n", "\r\n"), "a:1 é:6"},
	{"CR", strings.ReplaceAll(two, "\n", "\r"), "a:1 é:6"},
	{"byte-order marks of joined files", "\ufeff" + one + "\ufeff---\n\ufeff" + one, "a:1 a:6"},
	{"UTF-16 LE", encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), two), "a:1 é:6"},
	{"UTF-16 BE", encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), two), "a:1 é:6"},
	{"JSON objects on one line", asJSON("a") + asJSON("${b") + asJSON("c}"), "a:1 ${b:2 c}:3"},
	{"a merge after the map's own keys", head + "x: &m {name: b}\nmetadata: {name: a, <<: *m}\n", "a:1"},
	{"JSON objects in a row", asJSON("a") + "\n\t" + asJSON(`\ud83d\ude00\/`), "a:1 😀/:2"},
	{"JSON array", "[\n" + asJSON("a") + ",\n" + asJSON("b") + "]", "a:2 b:3"},
	{"JSON as YAML documents", asJSON("a") + "\n---\n" + asJSON("b"), "a:1 b:3"},
	{"List", "apiVersion: v1\nkind: List\nitems:\n- " + asJSON("a") + "\n- kind: List\n  items:\n  - " + asJSON("b"), "a:4 b:7"},
	{"empty List", "apiVersion: v1\nkind: List\nitems:\n", ""},
	{"typed List", "apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a}\n", "a:4"},
	{"a kind that only ends in List", "apiVersion: x/v1\nkind: AllowList\nmetadata: {name: a}\n", "a:1"},
	{"another vendor's HelmRelease", "apiVersion: apps.example.com/v1\nkind: HelmRelease\nmetadata: {name: a}\n", "a:1"},
	{"what helm prints first", "Pulled: x\nDigest: y\n---\n" + one, "a:4"},
	{"variable", head + "metadata:\n  name: ${APP:=a}\n", "${APP:=a}:1"},
	{"variable in flow style", head + "metadata: {name: x-${APP:=a,b}}\n", "x-${APP:=a,b}:1"},
	{"anchors", head + "x: &m {name: a}\nmetadata:\n  <<: *m\n", "a:1"},
}

func TestReadsYAMLAsPeopleKeepIt(t *testing.T) {
	for _, form := range forms {
		t.Run(form.name, func(t *testing.T) {
			set, err := read(form.text)
			require.NoError(t, err)
			assert.Equal(t, form.want, names(set))
			assert.Empty(t, set.Refused)
		})
	}
}

func TestScalarsMeanWhatTheyMeanToKubectl(t *testing.T) {
	text := one + `x: [yes, "yes", Off, ~, 010, 0x1f, 1_000, 1.0, 1.50, 1e3, 2024-01-02, 12:30, !!str 1, !!binary aGk=, 9007199254740993]
keys: {1: a, on: b}
base: &base {a: 1, b: 1}
merged: {<<: [*base, {b: 2, c: 2}], a: 3}
`
	want, err := kyaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	got, err := json.Marshal(readOne(t, text).Object)
	require.NoError(t, err)
	assert.Equal(t, string(want), string(got))
}

func TestLinesOfFields(t *testing.T) {
	o := readOne(t, head+`shared: &shared
  team: a
metadata:
  annotations:
    <<: *shared
    fluxwave.dev/wave: "1"
spec:
  dependsOn:
    - name: db
    - name: ${CACHE}
`)
	assert.Equal(t, "<stdin>:8", o.At("metadata", "annotations", "fluxwave.dev/wave").String())
	assert.Equal(t, 4, o.At("metadata", "annotations", "team").Line)
	assert.Equal(t, 12, o.At("spec", "dependsOn", "1").Line)
	assert.Equal(t, 10, o.At("spec", "dependsOn", "2", "name").Line)
	at, found := o.Variable()
	assert.True(t, found)
	assert.Equal(t, 12, at.Line)

	o = readOne(t, "{\"apiVersion\": \"v1\",\n\"kind\": \"X\",\n\"spec\": {\"a\": [\n1,\n2]}}")
	assert.Equal(t, 5, o.At("spec", "a", "1").Line)
	_, found = o.Variable()
	assert.False(t, found)
}

func TestMetadataThatIsNoString(t *testing.T) {
	set, err := read(one + "  labels:\n    fluxwave.dev/enabled: yes\n  annotations:\n    fluxwave.dev/wave: 01\n    empty:\n")
	require.NoError(t, err)
	require.Len(t, set.Refused, 2)
	require.EqualError(t, set.Refused[0], `<stdin>:6: ConfigMap a: the API server will refuse the label "fluxwave.dev/enabled", which is a boolean and not a string; quote it: "yes"`)
	require.EqualError(t, set.Refused[1], `<stdin>:8: ConfigMap a: the API server will refuse the annotation "fluxwave.dev/wave", which is a number and not a string; quote it: "01"`)
	assert.Equal(t, map[string]string{"fluxwave.dev/wave": "01", "empty": ""}, set.Objects[0].GetAnnotations())
}

func aliasBomb() string {
	text := one + "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	return text
}

var faults = []struct{ name, text, want string }{
	{"tab", one + "data:\n\ta: b\n", ":6: not valid YAML: found character that cannot start any token; check the quotes and the indentation around this line, and remove any tab or no-break space"},
	{"conflict", one + "<<<<<<< HEAD\na: b\n=======\n", ":5: not valid YAML: could not find expected ':'"},
	{"template", one + "a: {{ .Values.a }}\n", ":5: a key is a map or a list; if this is a {{ template }}"},
	{"missing separator", one + one, ":5: repeats the key of line 1"},
	{"Latin-1", one + "# caf\xe9\n", ":5: not UTF-8"},
	{"UTF-16 with no mark", encode(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), one), ":1: a control character, which YAML doesn't allow; save the file as UTF-8"},
	{"UTF-32", encode(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), one), ":1: a control character, which YAML doesn't allow; save the file as UTF-8"},
	{"a merge of no map", one + "a: {<<: 1}\n", ":5: << takes a map"},
	{"control character", one + "a: \x1b[0m\n", ":5: a control character"},
	{"no kind", "apiVersion: v1\nmetadata: {name: a}\n", ":1: the object has no kind"},
	{"no apiVersion", "kind: X\nmetadata: {name: a}\n", ":1: the object has no apiVersion"},
	{"no version", "apiVersion: helm.toolkit.fluxcd.io\nkind: HelmRelease\n", ":1: the object has no apiVersion of the form"},
	{"no manifest", "replicas: 2\n", ":1: not a Kubernetes manifest"},
	{"cut JSON", "{\"kind\": \"X\",\n\"a\": [1,", ":2: not valid YAML"},
	{"kind in capitals", "apiVersion: v1\nkind: CONFIGMAP\n", `:2: there is no kind "CONFIGMAP"; write ConfigMap`},
	{"kind in full-width letters", "apiVersion: v1\nkind: Ｓｅｃｒｅｔ\n", ":2: there is no kind"},
	{"slip in the group", "apiVersion: helm.toolkit.fluxcd.oi/v2\nkind: HelmRelease\n", ":1: HelmRelease has no apiVersion"},
	{"Markdown fence", "```yaml\n" + one + "```\n", ":1: not valid YAML: found character that cannot start any token"},
	{"a colon too many", one + "b: c: d\n", ":5: not valid YAML: mapping values"},
	{"infinity", one + "a: .inf\n", ":5: Kubernetes takes no infinite number"},
	{"anchor in itself", one + "a: &a [*a]\n", ":5: nested deeper than the limit"},
}

func TestFaultsNameTheLineAndTheCure(t *testing.T) {
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			_, err := read(fault.text)
			require.ErrorContains(t, err, "<stdin>"+fault.want)
		})
	}
}

func TestErrorsNeverQuoteASecret(t *testing.T) {
	for _, body := range []string{
		"stringData:\n  a: *hunter2\n",
		"stringData:\n  a: !!int hunter2\n",
		"stringData:\n  a: \"hunter2\n",
		"stringData:\n  a: hunter2: x\n",
		"stringData:\n  a: {{hunter2}}\n",
		"stringData: {hunter2, hunter2}\n",
		"stringData: hunter2\n",
		"stringData:\n  a: 424242\n",
		"data:\n  a: hunter2!\n",
		"data:\n  a: [424242]\n",
	} {
		set, err := read(secretHead + body)
		if err == nil {
			err = set.Objects[0].Into(&corev1.Secret{})
		}
		require.Error(t, err, body)
		assert.NotRegexp(t, "hunter2|424242", err.Error())
		assert.Regexp(t, `^<stdin>(:\d)?: `, err.Error())
	}
}

func TestIntoNamesTheField(t *testing.T) {
	var typed corev1.ConfigMap
	require.NoError(t, readOne(t, one+"data: {a: b}\n").Into(&typed))
	assert.Equal(t, map[string]string{"a": "b"}, typed.Data)

	require.EqualError(t, readOne(t, one+"immutable: ${LOCK}\n").Into(&typed),
		"<stdin>:5: ConfigMap a: immutable takes true or false here; substitute the ${variables} first (line 5 has one), as with `flux envsubst`")
}

func TestUnknownFields(t *testing.T) {
	unknown := readOne(t, one+"  ownerReferences:\n  - name: a\n    Kind: b\n").Unknown(&corev1.ConfigMap{})
	require.Len(t, unknown, 1)
	assert.EqualError(t, unknown[0], "<stdin>:7: ConfigMap a: the field metadata.ownerReferences[0].Kind is unknown; check its spelling and indentation")
}

type endless struct{}

func (endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = '#'
	}
	return len(p), nil
}

func TestLimits(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads many megabytes")
	}
	_, err := repo.Read([]string{repo.Stdin}, endless{})
	require.EqualError(t, err, "<stdin>: larger than the limit of 32 MiB; split it into several files")

	_, err = read(aliasBomb())
	require.ErrorContains(t, err, "aliases expand past the limit")

	for _, entry := range []string{"0,", "- 0\n", "a: 0\n", "? a\n", "[", "---\n"} {
		_, err = read(one + strings.Repeat(entry, 3_000_000))
		require.EqualError(t, err, "<stdin>: the manifests up to here have more than the limit of 3 million keys and list items; name fewer files or folders")
	}

	dir := t.TempDir()
	for i := range repo.MaxTotalBytes/repo.MaxFileBytes + 1 {
		path := filepath.Join(dir, fmt.Sprint(i, ".yaml"))
		require.NoError(t, os.WriteFile(path, []byte(one), 0o600))
		require.NoError(t, os.Truncate(path, repo.MaxFileBytes))
	}
	_, err = repo.Read([]string{dir}, nil)
	require.EqualError(t, err, filepath.Join(dir, "4.yaml")+": the manifests up to here are larger than the limit of 128 MiB in all; name fewer files or folders")
}

func TestFolders(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, text := range map[string]string{
		"repo/a.yaml":                     one,
		"repo/deep/er/b.YML":              head + "metadata: {name: b}\n",
		"repo/c.json":                     asJSON("c"),
		"repo/README.md":                  one,
		"repo/.github/ci.yaml":            one,
		"repo/values.yaml":                "a: [",
		"repo/tsconfig.json":              "{ // comment\n}",
		"repo/patch.yaml":                 "- {op: add, path: /metadata/x, value: {kind: y}}\n",
		"repo/kustomization.yaml":         "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nmetadata: {}\n",
		"repo/chart/Chart.yaml":           "apiVersion: v2\nname: x\n",
		"repo/chart/templates/thing.yaml": one + "{{ end }}\n",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	require.NoError(t, os.Symlink("..", "repo/deep/loop"))

	set, err := repo.Read([]string{"repo", "repo/a.yaml"}, nil)
	require.NoError(t, err)
	assert.Equal(t, "a:1 c:1 b:1", names(set))
	assert.Equal(t, filepath.FromSlash("repo/deep/er/b.YML"), set.Objects[2].Position.File)
	assert.Len(t, set.Skipped, 5)

	require.NoError(t, os.WriteFile("repo/broken.yaml", []byte(one+"a: ["), 0o600))
	set, err = repo.Read([]string{"absent.yaml", "repo/chart", "repo"}, nil)
	require.ErrorContains(t, err, "absent.yaml: can't be read: no such file")
	require.ErrorContains(t, err, "repo/chart: a Helm chart")
	require.ErrorContains(t, err, "repo/broken.yaml:5: not valid YAML")
	assert.Equal(t, "a:1 c:1 b:1", names(set))
}

func FuzzRead(f *testing.F) {
	for _, seed := range append(forms, faults...) {
		f.Add(seed.text)
	}
	f.Add(secretHead + "  labels: {a: 1, b: [x]}\ndata: {a: aGk=}\n")
	f.Fuzz(func(t *testing.T, text string) {
		set, err := read(text)
		if err != nil {
			var fault *repo.Error
			require.ErrorAs(t, err, &fault)
			require.Equal(t, "<stdin>", fault.Position.File)
		}
		for _, o := range set.Objects {
			require.NotEmpty(t, o.GetKind())
			require.Positive(t, o.At("metadata", "annotations", "0").Line)
			// DeepCopy panics on a value that JSON doesn't have.
			data, err := json.Marshal(o.DeepCopy().Object)
			require.NoError(t, err)
			again, err := read(string(data))
			require.NoError(t, err)
			require.Len(t, again.Objects, 1)
			require.Empty(t, again.Refused)
		}
	})
}
