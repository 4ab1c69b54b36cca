package cluster

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// lenient accepts all that client-go does.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// stream reads the events of a watch on one kind. client-go's decoder must find
// out each object's type, and scans every event nine times. Flux writes a status
// ten times for one change, so that would be our largest use of the processor.
type stream struct {
	body    io.Closer
	decoder *jsontext.Decoder
	example runtime.Object
	// event is kept, so that its buffer serves again.
	event struct {
		Type   watch.EventType `json:"type"`
		Object jsontext.Value  `json:"object"`
	}
}

// watchStream reads objects of the example's type, which must be empty.
func watchStream(body io.ReadCloser, example runtime.Object) watch.Interface {
	return watch.NewStreamWatcher(&stream{body: body, decoder: jsontext.NewDecoder(body, lenient), example: example},
		apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding"))
}

func (s *stream) Decode() (watch.EventType, runtime.Object, error) {
	s.event.Type, s.event.Object = "", s.event.Object[:0]
	err := json.UnmarshalDecode(s.decoder, &s.event)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.ErrUnexpectedEOF // Only the bare error ends a watch quietly.
	}
	if err != nil {
		return "", nil, err
	}
	var object runtime.Object
	switch s.event.Type {
	case watch.Added, watch.Modified, watch.Deleted, watch.Bookmark:
		object = s.example.DeepCopyObject()
	case watch.Error:
		object = &metav1.Status{}
	default:
		return "", nil, fmt.Errorf("an event has the unknown type %q", s.event.Type)
	}
	return s.event.Type, object, json.Unmarshal(s.event.Object, object, lenient)
}

func (s *stream) Close() { _ = s.body.Close() }
