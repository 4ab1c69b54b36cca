package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxwave/fluxwave/internal/cli/build"
)

// resourceSet lies in shop, and has its spec from line 6.
func resourceSet(name string, spec ...string) string {
	return manifest("fluxcd.controlplane.io/v1", "ResourceSet", "shop/"+name, "spec:\n  "+strings.Join(spec, "\n  "))
}

// templated is a list item: a release with this name, and this value.
func templated(name, value string) string {
	return "- {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {namespace: shop, name: '" + name + "'}, spec: {interval: 1h, values: {v: '" + value + "'}}}"
}

func asTemplate(lines ...string) string {
	return "resourcesTemplate: |\n    " + strings.Join(lines, "\n    ")
}

func TestAResourceSetIsExpanded(t *testing.T) {
	const two = "inputs: [{name: db, n: 2, map: {a: [b]}}, {name: app, n: 3, map: {}}]"
	for name, c := range map[string]struct {
		spec []string
		want []string
		note string
	}{
		"for each input":      {spec: []string{two, "resources:", templated("<< inputs.name >>", "<< inputs.n | int >>")}, want: []string{"db 2", "app 3"}},
		"once with no inputs": {spec: []string{"resources:", templated("db", "x")}, want: []string{"db x"}},
		"nested values":       {spec: []string{two, "resources:", templated("<< inputs.name >>", "<< inputs.map | toYaml | nindent 6 >>")}, want: []string{"db map[a:[b]]", "app map[]"}},
		"functions":           {spec: []string{two, "resources:", templated(`<< slugify "My App/1" >>`, `<< get inputs "x" | default inputs.provider.name >>`)}, want: []string{"my-app-1 set"}},
		"steps":               {spec: []string{"steps:", "- resources: [" + templated("db", "x")[2:] + "]", "- resources: [" + templated("app", "x")[2:] + "]"}, want: []string{"db x", "app x"}},
		"permuted":            {spec: []string{two, "inputStrategy: {name: Permute}", "resources:", templated("<< inputs.set.name >>", "x")}, want: []string{"db x", "app x"}},
		"resources before the template": {want: []string{"r0 first", "r1 second"}, spec: []string{"resources:", templated("r0", "first"),
			asTemplate("<<- range $i := until 2 >>", "---", templated("r<< $i >>", "second")[2:], "<<- end >>")}},
		"but for what is disabled": {want: []string{"app x"}, spec: []string{two, "resources:", strings.Replace(templated("<< inputs.name >>", "x"), "namespace:",
			`annotations: {fluxcd.controlplane.io/reconcile: '<< if eq inputs.name "db" >>disabled<< else >>enabled<< end >>'}, namespace:`, 1)}},
		"beside a provider":        {spec: []string{two, "inputsFrom: [{name: p}]", "resources:", templated("<< inputs.name >>", "x")}, want: []string{"db x", "app x"}, note: "from a provider"},
		"not for a provider alone": {spec: []string{"inputsFrom: [{name: p}]", "resources:", templated("<< inputs.name >>", "x")}, note: "from a provider"},
		"nor permuted with one":    {spec: []string{two, "inputsFrom: [{name: p}]", "inputStrategy: {name: Permute}", "resources:", templated("db", "x")}, note: "from a provider"},
		"nor with the built-in id": {spec: []string{two, "resources:", templated("r<< inputs.id >>", "x")}, note: `no entry for key "id"`},
		"nor with the environment": {spec: []string{"resources:", templated("db", `<< env "HOME" >>`)}, note: `"env" not defined`},
		"nor by expanding that":    {spec: []string{"resources:", templated("db", `<< expandenv "$HOME" >>`)}, note: `"expandenv" not defined`},
		"nor with the network":     {spec: []string{"resources:", templated("db", `<< getHostByName "localhost" >>`)}, note: `"getHostByName" not defined`},
	} {
		t.Run(name, func(t *testing.T) {
			clean := resourceSet("set", c.spec...)
			for _, text := range []string{clean, "\ufeff" + strings.ReplaceAll(clean+"---\n", "\n", "\r\n")} {
				result := built(t, tree{"cluster/set.yaml": text}.write(t))
				var got []string
				for _, o := range result.Set().Objects[1:] {
					got = append(got, o.GetName()+" "+o.Text("spec", "values", "v"))
				}
				assert.Empty(t, result.Problems)
				assert.Equal(t, c.want, got)
				if c.note == "" {
					assert.Empty(t, result.Notes)
				} else if assert.Len(t, result.Notes, 1) {
					assert.Contains(t, result.Notes[0].Message, c.note)
				}
			}
		})
	}
}

func TestATemplateThatFailsOrNeverEndsIsAProblem(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs each template up to a limit")
	}
	for text, says := range map[string]string{
		`<< inputs.typo >>`:                  `no entry for key "typo"`,
		`<< if >>`:                           "missing value for if",
		`a: [`:                               "not valid YAML",
		`<< range 1000000000000 >><< end >>`: "limit",
		`<< define "a" >><< if lt (len .) 60 >><< template "a" (print . 1) >><< template "a" (print . 1) >><< end >><< end >><< template "a" "" >>`: "limit",
		`<< repeat 1000000000000 "a" >>`:                                 "limit",
		`<< until 1000000000000 >>`:                                      "limit",
		`<< seq 1000000000000 >>`:                                        "limit",
		`<< printf (repeat 9999 "%999999[1]d") 1 >>`:                     "limit",
		`<< $a := "a" >><< range 99 >><< $a = print $a $a >><< end >>`:   "limit",
		`<< $a := list 1 >><< range 99 >><< $a = list $a $a >><< end >>`: "limit",
	} {
		t.Run(text, func(t *testing.T) {
			p := tree{"cluster/set.yaml": resourceSet("set", asTemplate(text))}.plan(t)
			require.Equal(t, []string{"cluster/set.yaml:6 BuildFailed"}, spelt(p.Problems))
			assert.Contains(t, p.Problems[0].Message, "ResourceSet shop/set: a template doesn't render: ")
			assert.Contains(t, p.Problems[0].Message, says)
		})
	}
}

func TestAResourceSetBringsKustomizationsAndTheirVariables(t *testing.T) {
	files := tree{
		"cluster/all.yaml": ks("tenants", "./tenants", "postBuild: {substitute: {DIR: db}}") + manifest("v1", "ConfigMap", "shop/info", "data: {NAME: db}"),
		"tenants/set.yaml": resourceSet("db", "inputs: [{dir: '${DIR}'}]", asTemplate(strings.Split(
			ks("db", "./<< inputs.dir >>", "postBuild: {substituteFrom: [{kind: ConfigMap, name: copy}]}")+
				manifest("v1", "ConfigMap", "flux-system/copy, annotations: {fluxcd.controlplane.io/copyFrom: shop/info}", ""), "\n")...)),
		"db/release.yaml": release("'${NAME}'", "", ""),
	}
	p := files.plan(t)
	assert.Empty(t, p.Problems)
	assert.Equal(t, []string{"shop db - 1"}, places(p))
	assert.Len(t, p.Kustomizations, 2)
}

func TestABranchThatChangesAResourceSet(t *testing.T) {
	with := func(inputs string, more ...string) *build.Result {
		spec := append([]string{"inputs: " + inputs, "resources:", templated("<< inputs.name >>", "<< inputs.v >>")}, more...)
		return built(t, tree{"cluster/set.yaml": resourceSet("set", spec...)}.write(t))
	}
	const before, after = "[{name: db, v: 1}, {name: app, v: 1}, {name: web, v: 1}]", "[{name: app, v: 2}, {name: web, v: 1}]"
	p := FromRepository(with(after), with(before), false)
	assert.Regexp(t, `changed +shop/app +values`, printed(p, ""))
	assert.Regexp(t, `db .*Flux uninstalls it`, printed(p, ""))
	assert.NotContains(t, printed(p, ""), "web")
	require.Len(t, p.Dangers, 1)
	assert.Contains(t, p.Dangers[0].Message, "ResourceSet shop/set prunes it")
	assert.Contains(t, p.Dangers[0].SafeWay, "fluxcd.controlplane.io/prune: disabled")

	const keeps = "commonMetadata: {annotations: {fluxcd.controlplane.io/prune: disabled}}"
	assert.Empty(t, FromRepository(with(after, keeps), with(before, keeps), false).Dangers)
	assert.Empty(t, FromRepository(with(after, "inputsFrom: [{name: p}]"), with(before), false).Dangers, "the provider may bring db")
}
