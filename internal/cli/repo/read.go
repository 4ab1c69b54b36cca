// Package repo reads users' YAML and JSON into objects that know their file and line.
//
// Scalars mean what they mean to kubectl, so an unquoted yes is a boolean. No
// error quotes a Secret's data, nor any text of a file that could not be parsed.
package repo

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxFileBytes is the most that one file, or standard input, may hold.
	MaxFileBytes = 32 << 20
	// MaxTotalBytes is the most that the manifests of one Read may hold together.
	MaxTotalBytes = 128 << 20
	// maxEntries bounds their keys and list items. The parser needs 160 bytes for
	// a node, however short its text.
	maxEntries = 3_000_000

	// Stdin is the path that stands for standard input.
	Stdin = "-"

	stdinName = "<stdin>"
)

// Set is what Read found.
type Set struct {
	// Objects are in the order of the input, with the items of a List in its place.
	Objects []*Object
	// Refused lists what the API server will refuse in Objects: labels and annotations
	// that aren't strings. The objects hold them as if they had been quoted.
	Refused []*Error
	// Skipped lists the YAML and JSON that was passed over as being no manifest.
	Skipped []*Error
}

// Read reads files, folders with all below them, and Stdin.
//
// It goes on after a file that it can't read: the Set is never nil, and the
// error joins one *Error for each fault.
func Read(paths []string, stdin io.Reader) (*Set, error) {
	r := reader{seen: map[string]bool{}}
	for _, path := range paths {
		if path != Stdin {
			r.path(path, true)
		} else if r.first(Stdin) {
			r.stream(stdinName, stdin, true)
		}
	}
	// Parsing is the slow part, so it comes only once the size is known to be within the limit.
	if !r.tooLarge() {
		for _, f := range r.files {
			r.parse(f)
		}
	}
	return &r.set, errors.Join(r.errs...)
}

// SkippedByReason returns what was passed over, in one list for each reason.
func (s *Set) SkippedByReason() map[string][]Position {
	places := map[string][]Position{}
	for _, skipped := range s.Skipped {
		places[skipped.Message] = append(places[skipped.Message], skipped.Position)
	}
	return places
}

type reader struct {
	set   Set
	errs  []error
	seen  map[string]bool
	files []file
	// bytes and entries are those of files.
	bytes, entries int
	// aliased counts the bytes that aliases have added.
	aliased int
	// pastLimit is the first place where aliases were refused.
	pastLimit *Error
}

type file struct {
	name, text string
	// named is false for a file that was found in a folder.
	named bool
	// anyYAML is true for one that needn't hold a manifest.
	anyYAML bool
}

func (r *reader) tooLarge() bool { return r.bytes > MaxTotalBytes || r.entries > maxEntries }

func (r *reader) first(key string) bool {
	seen := r.seen[key]
	r.seen[key] = true
	return !seen
}

func (r *reader) fail(at Position, format string, args ...any) {
	r.errs = append(r.errs, errorAt(at, format, args...))
}

func (r *reader) skip(at Position, why string) {
	r.set.Skipped = append(r.set.Skipped, errorAt(at, "%s", why))
}

func (r *reader) failIO(path string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	r.fail(Position{File: path}, "can't be read: %v", err)
}

// path reads a file or a folder. What the user named must be a manifest, while
// what was found in a folder may be anything.
func (r *reader) path(path string, named bool) {
	if r.tooLarge() {
		return
	}
	wanted := named || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
	info, err := os.Stat(path)
	switch {
	case err != nil:
		if wanted {
			r.failIO(path, err)
		}
	case info.IsDir():
		if r.first(resolve(path)) {
			r.folder(path, named)
		}
	case wanted && (named || info.Mode().IsRegular()) && r.first(resolve(path)):
		opened, err := os.Open(path)
		if err != nil {
			r.failIO(path, err)
			return
		}
		defer opened.Close()
		r.stream(path, opened, named)
	}
}

// resolve gives one name to all the ways to a file, so that links make no loops and no duplicates.
func resolve(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return path
}

func (r *reader) folder(path string, named bool) {
	entries, err := os.ReadDir(path)
	if err != nil {
		r.failIO(path, err)
		return
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "Chart.yaml" }) {
		const why = "a Helm chart, not manifests; to read what it renders, pipe `helm template` into -f -"
		if named {
			r.fail(Position{File: path}, why)
		} else {
			r.skip(Position{File: path}, why)
		}
		return
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			r.path(filepath.Join(path, entry.Name()), false)
		}
	}
}

// apiVersionKey tells a broken manifest, which is an error, from another tool's file, which isn't.
var apiVersionKey = regexp.MustCompile(`(?i)api[_-]?version["']?\s*:`)

func resemblesManifest(text string) bool {
	return apiVersionKey.MatchString(strings.ReplaceAll(text, "\x00", "")) // One in another encoding is a broken one.
}

// hasAPIVersion is false for a document that only mentions one, further down.
func hasAPIVersion(document *yaml.Node) bool {
	return document.Kind != yaml.MappingNode || slices.ContainsFunc(document.Content, func(key *yaml.Node) bool { return apiVersionKey.MatchString(key.Value + ":") })
}

func (r *reader) stream(name string, in io.Reader, named bool) {
	at := Position{File: name}
	raw, err := io.ReadAll(io.LimitReader(in, MaxFileBytes+1))
	if err != nil {
		r.failIO(name, err)
		return
	}
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(raw)) // What isn't text is refused when it is parsed.
	if text = lineEnds.Replace(text); !named && !resemblesManifest(text) {
		r.skip(at, notManifest)
		return
	}
	if len(raw) > MaxFileBytes {
		r.fail(at, "larger than the limit of %d MiB; split it into several files", MaxFileBytes>>20)
		return
	}
	if r.bytes += len(raw); r.bytes > MaxTotalBytes {
		r.fail(at, "the manifests up to here are larger than the limit of %d MiB in all; name fewer files or folders", MaxTotalBytes>>20)
		return
	}
	if r.entries += countEntries(text); r.entries > maxEntries {
		r.fail(at, "the manifests up to here have more than the limit of %d million keys and list items; name fewer files or folders", maxEntries/1_000_000)
		return
	}
	r.files = append(r.files, file{name: name, text: text, named: named})
}

// countEntries counts the signs that can begin a key or an item. Only parsing
// could tell those within strings apart, and by then the memory is spent.
func countEntries(text string) (n int) {
	for _, sign := range []string{":", ",", "[", "?", "- ", "-\t", "-\n"} {
		n += strings.Count(text, sign)
	}
	return n
}

func (r *reader) parse(f file) {
	documents, parseErr := parse(f.name, f.text)
	if !f.named && parseErr == nil && !slices.ContainsFunc(documents, hasAPIVersion) {
		r.skip(Position{File: f.name}, notManifest)
		return
	}
	objects, skipped, errs := len(r.set.Objects), len(r.set.Skipped), len(r.errs)
	for _, document := range documents {
		r.document(f.name, document)
	}
	switch {
	case parseErr != nil:
		r.errs = append(r.errs, parseErr)
	case f.named && !f.anyYAML && len(r.set.Objects) == objects && len(r.errs) == errs && len(r.set.Skipped) > skipped:
		r.errs = append(r.errs, r.set.Skipped[skipped])
		r.set.Skipped = r.set.Skipped[:skipped]
	}
}

// Position is a place in the input. Line is 0 for a file as a whole.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Error is a fault at a place in the input.
type Error struct {
	Position Position
	Message  string
	// Object is nil where the fault kept the object from being read.
	Object *Object
}

func (e *Error) Error() string { return e.Position.String() + ": " + e.Message }

func errorAt(at Position, format string, args ...any) *Error {
	return &Error{Position: at, Message: fmt.Sprintf(format, args...)}
}
