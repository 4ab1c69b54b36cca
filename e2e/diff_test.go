//go:build e2e

package e2e

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/doctest"
)

func TestDiffPredictsValuesAndPostRendering(t *testing.T) {
	s := newDiffStory(t)
	inputs := func(host, password string) string {
		return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {values.yaml: 'db: {host: " + host + "}', port: '5432'}}\n" +
			"---\n{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: " + password + "}}\n"
	}
	chart := s.chart("chart: diff, version: 1.0.0")
	const from = ", valuesFrom: [{kind: ConfigMap, name: settings}, {kind: Secret, name: login, valuesKey: password, targetPath: db.password}"
	decorated := chart
	if !plane.RealHelmController() {
		decorated = s.chart("chart: probe") // The stand-in runs Helm 3, which post-renders no hooks.
	}
	same := diffRelease("same", 0, decorated+", commonMetadata: {annotations: {a: b}}, postRenderers: [{kustomize: {images: [{name: a, newTag: b}]}}]")
	v1 := inputs("one", "former-Pa55") + same + diffRelease("app", 0, chart+from+"]") + diffRelease("patched", 0, s.chart("chart: probe"))
	s.applyYAML(v1)
	s.awaitCurrent("same", "app", "patched")

	out := s.diff(0, v1)
	assert.Contains(t, out, "Releases: 3 unchanged")
	assert.NotContains(t, out, "note:", "a reused password, a nonce and a time are no changes")

	out = s.diff(1, inputs("two", "former-Pa55"))
	assert.Contains(t, out, "Releases: 1 to upgrade\n", "the live release that uses the ConfigMap")

	out = s.diff(2, diffRelease("app", 0, chart+from+"], values: {refuse: true}"))
	assert.Contains(t, out, "*** is too weak")
	assert.NotContains(t, out, "Pa55")

	v2 := inputs("two", "latest-Pa55") + strings.Replace(same, "1h", "2h", 1) +
		diffRelease("app", 0, chart+from+", {kind: ConfigMap, name: settings, valuesKey: port, targetPath: db.port}], values: {size: medium}") +
		diffRelease("patched", 0, s.chart("chart: probe")+`, commonMetadata: {labels: {team: shop}}, postRenderers: [{kustomize: {patches: [
			{target: {kind: ConfigMap}, patch: '[{"op": "replace", "path": "/data/value", "value": "patched"}]'}]}}]`)
	out = s.diff(1, v2)
	app := s.section(out, "app")
	assert.Contains(t, app, "upgrade: values (db.host, db.password, db.port, size)\n  chart from the artifact of HelmChart")
	doctest.Sample(t, "diff-secret", app)
	assert.Contains(t, app, "   rendered: (differs on each render)\n-  url: db://app:*** (before)@db\n+  url: db://app:*** (after)@db\n")
	assert.Contains(t, s.section(out, "patched"), "upgrade: post-renderers, common metadata\n")
	for _, password := range []string{"former-Pa55", "latest-Pa55"} {
		assert.NotContains(t, out, password)
		assert.NotContains(t, out, base64.StdEncoding.EncodeToString([]byte(password)))
	}

	before := map[string]diffStored{"same": s.stored(s.ns, "same"), "app": s.stored(s.ns, "app"), "patched": s.stored(s.ns, "patched")}
	s.applyYAML(v2)
	for name := range before {
		s.awaitCurrent(name)
		s.cameTrue(s.section(out, name), before[name], s.stored(s.ns, name))
	}
	assert.NotContains(t, s.diff(0, v2), "note:")
}

func TestDiffPredictsNewCharts(t *testing.T) {
	s := newDiffStory(t)
	manifests := func(version, valuesFiles string) string {
		return diffSource("OCIRepository", "oci", "insecure: true, url: '"+s.registry.Repository()+"/diff', ref: {tag: "+version+"}") +
			diffRelease("oci", 0, "chartRef: {kind: OCIRepository, name: oci}") +
			diffRelease("http", 0, s.chart("chart: diff, version: "+version+", valuesFiles: ["+valuesFiles+"]"))
	}
	s.applyYAML(manifests("1.0.0", "values.yaml"))
	s.awaitCurrent("oci", "http")
	s.diff(0, manifests("1.0.0", "values.yaml"))

	v2 := manifests("1.1.0", "values.yaml, values-large.yaml")
	assert.Contains(t, s.diff(2, v2), "neither from Flux nor from its origin")

	s.publish("1.1.0")
	out := s.diff(1, v2)
	assert.Contains(t, s.section(out, "http"), "upgrade: chart 1.0.0 -> 1.1.0+2\n  chart from "+s.charts.URL)
	assert.Contains(t, s.section(out, "http"), "--- Secret http: unchanged\n")
	assert.Contains(t, s.section(out, "oci"), "chart from "+s.registry.Repository())

	before := map[string]diffStored{"oci": s.stored(s.ns, "oci"), "http": s.stored(s.ns, "http")}
	s.applyYAML(v2)
	for name := range before {
		s.awaitRevision(2, name)
		s.cameTrue(s.section(out, name), before[name], s.stored(s.ns, name))
	}
	assert.NotContains(t, s.diff(0, v2), "note:")
}

func TestDiffPredictsInstallsWaveByWave(t *testing.T) {
	s := newDiffStory(t)
	target := s.ns + "-target"
	s.applyYAML("{apiVersion: v1, kind: Namespace, metadata: {name: " + target + "}}")
	probe := s.chart("chart: probe")
	app := func(name string) string {
		return diffRelease("app", 1, probe+", releaseName: "+name+", targetNamespace: "+target+", storageNamespace: "+target+","+
			" values: {objects: [{apiVersion: diff.example.com/v1, kind: Widget, metadata: {name: w}}]}")
	}
	operator := diffRelease("operator", -1, probe+`, values: {objects: [{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: widgets.diff.example.com}, spec: {group: diff.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
		versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}]}`)

	assert.Contains(t, s.diff(1, app("shop")), "Helm will fail unless something brings these kinds first: Widget")
	out := s.diff(1, app("shop")+operator)
	assert.Regexp(t, `(?s)^=== group \S+, wave -1\n\n\S+/operator: install.*\n=== group \S+, wave 1\n\n\S+/app: install`, out)
	assert.NotContains(t, out, "note:")

	s.applyYAML(operator + app("shop"))
	s.awaitCurrent("operator", "app")
	s.cameTrue(s.section(out, "operator"), diffStored{}, s.stored(s.ns, "operator"))
	s.cameTrue(s.section(out, "app"), diffStored{}, s.stored(target, "shop"))
	s.diff(0, "", "app")
	s.diff(0, "", s.ns+"/app")
	assert.Contains(t, s.diff(1, app("store")), "uninstall and install: release name shop -> store")
}

func TestDiffOfHeldReleases(t *testing.T) {
	s := newDiffStory(t)
	probe := s.chart("chart: probe")
	db := func(values string) string { return diffRelease("db", 0, probe+", values: {"+values+"}") }
	app := func(value string) string { return diffRelease("app", 1, probe+", values: {value: "+value+"}") }
	s.applyYAML(db("") + app("one"))
	s.awaitCurrent("db", "app")
	assert.Contains(t, s.diff(0, ""), "No release is held")

	before := s.stored(s.ns, "app")
	s.applyYAML(db("broken: true") + app("two"))
	s.awaitStalled("db")
	assert.Contains(t, s.diff(1, "", "db"), "not yet: Flux is out of retries")
	assert.NotContains(t, s.diff(1, db("")), "not yet")
	out := s.diff(1, "")
	assert.Contains(t, out, "Releases: 1 to upgrade\n")
	assert.Contains(t, s.section(out, "app"), "upgrade: values (value)\n")

	s.applyYAML(db(""))
	s.awaitCurrent("db", "app")
	s.cameTrue(s.section(out, "app"), before, s.stored(s.ns, "app"))
}

func TestDiffUnderOtherIdentities(t *testing.T) {
	s := newDiffStory(t)
	grant := func(name, subject, rule string) string {
		const rbac = "---\n{apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: "
		return rbac + name + "}, kind: Role, rules: [{verbs: [get, list], " + rule + "}]}\n" +
			rbac + name + "}, kind: RoleBinding, roleRef: {kind: Role, name: " + name + "}, subjects: [{" + subject + "}]}\n"
	}
	s.applyYAML(grant("deployer", "kind: ServiceAccount, name: deployer", "apiGroups: [''], resources: [secrets]") +
		grant("reader", "kind: User, name: reader", "apiGroups: ['', helm.toolkit.fluxcd.io, source.toolkit.fluxcd.io],"+
			" resources: [secrets, configmaps, helmreleases, helmcharts, helmrepositories]"))
	s.await("the later grant counts", func() bool {
		_, err := s.tool("", "kubectl", "auth", "can-i", "list", "secrets", "--as=reader")
		return err == nil
	})
	release := func(spec string) string { return diffRelease("app", 0, s.chart("chart: probe")+", "+spec) }

	assert.Contains(t, s.diff(2, release("serviceAccountName: deployer, values: {requires: x}")),
		`User "system:serviceaccount:`+s.ns+`:deployer" cannot get resource "configmaps"`)
	assert.Contains(t, s.diff(1, release("serviceAccountName: absent")), "rendered with your permissions")
	assert.Contains(t, s.diff(1, release("values: {}"), "--as", "reader"), "note: you may not read Namespace "+s.ns)
	assert.Contains(t, s.diff(2, release("kubeConfig: {secretRef: {name: remote}}")), "a remote cluster (spec.kubeConfig) isn't supported")
	assert.Contains(t, s.diff(2, strings.Replace(release("values: {}"), "'0'", "0", 1)), `<stdin>:2: HelmRelease app: the API server will refuse`)
	assert.Contains(t, s.diff(2, diffRelease("App", 0, s.chart("chart: probe"))), "the API server will refuse this name")
	s.diff(2, "", "--no-such-flag")
}

func TestDiffJudgesTheResourcePolicyOnTheLiveObject(t *testing.T) {
	s := newDiffStory(t)
	probe := s.chart("chart: probe")
	s.applyYAML(diffRelease("app", 0, probe+`, values: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}},
		{apiVersion: v1, kind: ConfigMap, metadata: {name: lost, annotations: {helm.sh/resource-policy: keep}}}]}`))
	s.awaitCurrent("app")
	s.mustRun("", "kubectl", "annotate", "configmap", "kept", "helm.sh/resource-policy=keep")
	s.mustRun("", "kubectl", "annotate", "configmap", "lost", "helm.sh/resource-policy-")

	out := s.diff(1, diffRelease("app", 0, probe))
	assert.Contains(t, out, "--- ConfigMap kept: dropped from the release, not deleted")
	assert.Contains(t, out, "--- ConfigMap lost: deleted")
	s.applyYAML(diffRelease("app", 0, probe))
	s.awaitRevision(2, "app")
	assert.Equal(t, "configmap/kept\n", s.mustRun("", "kubectl", "get", "configmap", "kept", "lost", "--ignore-not-found", "-o", "name"))
}

func TestDiffGoesOnPastAnEncryptedRelease(t *testing.T) {
	s := newDiffStory(t)
	encrypted := "---\n{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: secret}, spec: {interval: 'ENC[x]'}, sops: {version: 3.9.0}}\n"
	out := s.diff(2, encrypted+diffRelease("app", 0, s.chart("chart: probe")))
	assert.Contains(t, out, "HelmRelease "+s.ns+"/secret: it is encrypted")
	assert.Contains(t, out, "Releases: 1 to install, 1 with an error")
}
