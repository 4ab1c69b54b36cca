package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
	"time"

	sprig "github.com/go-task/slim-sprig/v3"
	"github.com/gosimple/slug"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/fluxwave/fluxwave/internal/cli/repo"
)

// The limits of all the templates of a repository together. text/template has none.
const (
	maxTemplateTime = 30 * time.Second
	// maxTemplateWork counts callCost and the bytes returned for each call of a function,
	// stepCost for each write or turn of a loop, and outputCost for each byte of output.
	maxTemplateWork = outputCost * repo.MaxFileBytes
	stepCost        = 64
	callCost        = 8 * stepCost
	outputCost      = 8
	maxValueDepth   = 100
)

var errTemplateLimit = fmt.Errorf("the templates pass the limit of %d MiB of output, %d million steps or %s; check their loops",
	repo.MaxFileBytes>>20, maxTemplateWork/stepCost/1_000_000, maxTemplateTime)

var (
	// withheld adds to the functions that sprig's hermetic set leaves out. With `set`, a value could grow after it was measured.
	withheld = []string{"ago", "durationRound", "toDate", "mustToDate", "randInt", "set", "unset"}
	// multiplying matches the functions whose cost is the product of two arguments.
	multiplying = regexp.MustCompile(`(?i)^(must)?(repeat|until.*|seq|n?indent|replace|regex.*|join|without|trimall|printf)$`)
	wideFormat  = regexp.MustCompile(`%[^a-zA-Z%]*(\*|\d{3})`)
)

// renderer runs the templates of ResourceSets. They can read nothing but their inputs.
type renderer struct {
	ctx       context.Context
	functions template.FuncMap
	spent     int
	timeLeft  time.Duration

	// The rest is of the template that is running.
	inputs   map[string]any
	output   bytes.Buffer
	deadline time.Time
}

func newRenderer(ctx context.Context) *renderer {
	r := &renderer{ctx: ctx, functions: sprig.HermeticTxtFuncMap(), timeLeft: maxTemplateTime}
	maps.DeleteFunc(r.functions, func(name string, _ any) bool { return slices.Contains(withheld, name) })
	maps.Copy(r.functions, template.FuncMap{
		"toYaml": toYAML, "slugify": slugify,
		// These are built in, and are named so that they are measured too.
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	})
	for name, function := range r.functions {
		r.functions[name] = r.measured(name, reflect.ValueOf(function))
	}
	r.functions["inputs"] = func() map[string]any { return r.inputs }
	return r
}

func toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

func slugify(text string) string {
	text = slug.Make(text)
	return strings.TrimRight(text[:min(len(text), validation.LabelValueMaxLength)], "-_")
}

func (r *renderer) parse(text string) (*template.Template, error) {
	t, err := template.New("").Delims("<<", ">>").Option("missingkey=error").Funcs(r.functions).Parse(text)
	if err != nil {
		return nil, err
	}
	for _, defined := range t.Templates() {
		countSteps(defined.Root)
	}
	return t, nil
}

// countSteps starts each block with an empty write, so that a loop or a recursion with no output is counted too.
func countSteps(block *parse.ListNode) {
	if block == nil {
		return
	}
	for _, node := range block.Nodes {
		var branch parse.BranchNode
		switch node := node.(type) {
		case *parse.IfNode:
			branch = node.BranchNode
		case *parse.RangeNode:
			branch = node.BranchNode
		case *parse.WithNode:
			branch = node.BranchNode
		}
		countSteps(branch.List)
		countSteps(branch.ElseList)
	}
	block.Nodes = slices.Insert(block.Nodes, 0, parse.Node(&parse.TextNode{NodeType: parse.NodeText}))
}

func (r *renderer) render(t *template.Template, inputs map[string]any) ([]byte, error) {
	r.inputs, r.output, r.deadline = inputs, bytes.Buffer{}, time.Now().Add(r.timeLeft)
	err := t.Execute(r, nil)
	if r.timeLeft = time.Until(r.deadline); errors.Is(err, errTemplateLimit) {
		err = errTemplateLimit
	}
	return r.output.Bytes(), err
}

func (r *renderer) Write(p []byte) (int, error) {
	if err := r.spend(stepCost + outputCost*len(p)); err != nil {
		return 0, err
	}
	return r.output.Write(p)
}

func (r *renderer) spend(work int) error {
	if r.spent += work; r.spent > maxTemplateWork || time.Now().After(r.deadline) {
		return errTemplateLimit
	}
	return r.ctx.Err()
}

// measured refuses a call that would pass the limits. text/template makes an error of a function's panic.
func (r *renderer) measured(name string, function reflect.Value) any {
	call := function.Call
	if function.Type().IsVariadic() {
		call = function.CallSlice
	}
	return reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
		if costOfCall(name, args) > repo.MaxFileBytes {
			panic(errTemplateLimit)
		}
		results := call(args)
		if err := r.spend(callCost + sizeOf(results[0], 0)); err != nil {
			panic(err)
		}
		return results
	}).Interface()
}

// costOfCall bounds the work of a call before it is made.
func costOfCall(name string, args []reflect.Value) (cost float64) {
	factors := []float64{16, 16}
	for _, arg := range args {
		size := float64(sizeOf(arg, 0))
		cost, factors = cost+size, append(factors, size)
		if arg.CanInt() {
			factors = append(factors, math.Abs(float64(arg.Int())))
		} else if numbers, ok := arg.Interface().([]int); ok {
			for _, n := range numbers {
				factors = append(factors, math.Abs(float64(n)))
			}
		}
	}
	slices.Sort(factors)
	switch {
	case name == "printf" && wideFormat.MatchString(args[0].String()):
		return cost * 1e6 // That is the widest that fmt pads.
	case name == "uniq", name == "mustUniq":
		return cost * cost / 256
	case multiplying.MatchString(name):
		return factors[len(factors)-1] * factors[len(factors)-2]
	default:
		return cost
	}
}

// sizeOf is about the length of a value as indented text. It stops counting once that is past the limit.
func sizeOf(v reflect.Value, depth int) int {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	size := 16 + depth
	switch kind := v.Kind(); {
	case depth > maxValueDepth:
		return maxTemplateWork
	case kind == reflect.String:
		size += v.Len() + 2*depth*strings.Count(v.String(), "\n")
	case kind == reflect.Slice, kind == reflect.Map:
		for key, item := range v.Seq2() {
			if size += sizeOf(key, depth) + sizeOf(item, depth+1); size > maxTemplateWork {
				break
			}
		}
	}
	return size
}
