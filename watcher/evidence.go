package watcher

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	typedadmissionv1 "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/fluxwave/fluxwave/internal/flux"
	"github.com/fluxwave/fluxwave/internal/order"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

const (
	confirmTimeout = 30 * time.Second
	// afterFailure is the pause before a confirmation is tried again.
	afterFailure = time.Second
	// confirmRest is how many times its own duration a confirmation is followed by rest, up to longestRest. In
	// a wide rollout the holds come one by one, and each confirmation lists whole kinds.
	confirmRest = 4
)

// lookAgain spaces the looks at a write that isn't stored yet.
var lookAgain = wait.Backoff{Duration: 20 * time.Millisecond, Factor: 1.5, Steps: 100, Cap: 500 * time.Millisecond}

// evidenceReader gets from the API server the evidence that the decisions lack.
type evidenceReader struct {
	confirm func(context.Context, []order.Scope) error
	// versionOf returns "" for an object that doesn't exist.
	versionOf func(context.Context, model.Ref) (string, error)
	// secretAdmission returns how long other webhooks may keep a write to a Secret in a namespace.
	secretAdmission func(context.Context, string) (time.Duration, error)
	onChange        func()

	mu       sync.Mutex
	evidence model.Evidence
	// confirming is true during a confirmation, and the rest after it. One at a time serves all that wait.
	confirming bool
	following  map[model.ValuesWrite]context.CancelFunc
	// unreadable holds the kinds of values that it was last refused.
	unreadable map[model.Kind]bool
}

func newEvidenceReader(config *rest.Config, confirm func(context.Context, []order.Scope) error, onChange func()) *evidenceReader {
	client := metadata.NewForConfigOrDie(config) // The cache has made the same one.
	return &evidenceReader{
		confirm: confirm, versionOf: versionReader(client), onChange: onChange,
		secretAdmission: secretAdmissionReader(typedadmissionv1.NewForConfigOrDie(config).ValidatingWebhookConfigurations(), client),
		evidence: model.Evidence{
			Confirmed: map[model.Key]time.Time{}, Stored: map[model.ValuesWrite]time.Time{}, Admission: map[model.ValuesWrite]time.Duration{},
		},
		following: map[model.ValuesWrite]context.CancelFunc{}, unreadable: map[model.Kind]bool{},
	}
}

// versionReader asks for metadata alone, since a ConfigMap may be a megabyte.
func versionReader(client metadata.Interface) func(context.Context, model.Ref) (string, error) {
	return func(ctx context.Context, ref model.Ref) (string, error) {
		obj, err := client.Resource(flux.ValuesResources[ref.Kind]).Namespace(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return "", ctrlclient.IgnoreNotFound(err)
		}
		return obj.ResourceVersion, nil
	}
}

// known returns the evidence so far. It holds for any snapshot that is taken later.
func (q *evidenceReader) known() (evidence *model.Evidence, unreadable map[model.Kind]bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.evidence
	e.Confirmed, e.Stored, e.Admission = maps.Clone(e.Confirmed), maps.Clone(e.Stored), maps.Clone(e.Admission)
	return &e, maps.Clone(q.unreadable)
}

// pursue begins what a decision asks for, and forgets what none needs any more.
func (q *evidenceReader) pursue(ctx context.Context, d *order.Decision) {
	q.mu.Lock()
	defer q.mu.Unlock()
	confirmed := map[model.Key]time.Time{}
	for i := range d.Results {
		if r := &d.Results[i]; r.Hold != nil {
			confirmed[r.Key] = q.evidence.Confirmed[r.Key]
		}
	}
	for _, write := range d.Writes {
		if key := write.Object.Key; write.Action == order.ActionRecord {
			confirmed[key] = q.evidence.Confirmed[key]
		}
	}
	q.evidence.Confirmed = confirmed
	if len(d.NeededEvidence.Unconfirmed) > 0 && !q.confirming {
		q.confirming = true
		go q.confirmView(ctx, d.NeededEvidence)
	}

	for write, stop := range q.following {
		if !slices.Contains(d.NeededEvidence.Writes, write) {
			stop()
			delete(q.following, write)
			delete(q.evidence.Stored, write)
			delete(q.evidence.Admission, write)
		}
	}
	for _, write := range d.NeededEvidence.Writes {
		if q.following[write] == nil {
			ctx, stop := context.WithCancel(ctx)
			q.following[write] = stop
			if write.Kind == model.KindSecret {
				go q.readAdmission(ctx, write)
			} else {
				go q.awaitStored(ctx, write)
			}
		}
	}
}

func (q *evidenceReader) confirmView(ctx context.Context, needed order.NeededEvidence) {
	asOf := time.Now()
	limited, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	if err := q.confirm(limited, needed.Scopes); err != nil {
		log.FromContext(ctx).Info("Can't confirm the view of the cluster, and will try again", "error", err.Error())
		q.note(func() { q.evidence.Failure = err.Error() })
		time.AfterFunc(afterFailure, func() { q.note(func() { q.confirming = false }) })
		return
	}
	q.note(func() {
		q.evidence.Failure = ""
		for _, key := range needed.Unconfirmed {
			q.evidence.Confirmed[key] = asOf
		}
	})
	time.AfterFunc(min(confirmRest*time.Since(asOf), longestRest), func() { q.note(func() { q.confirming = false }) })
}

// awaitStored takes any new version for the write's own. If another write got in
// first, this one meets a conflict, and is admitted and held for again.
func (q *evidenceReader) awaitStored(ctx context.Context, write model.ValuesWrite) {
	_ = lookAgain.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		version, err := q.versionOf(ctx, write.Ref)
		refused := apierrors.IsForbidden(err)
		done := refused || err == nil && version != write.Replaces
		if done {
			q.note(func() {
				if q.unreadable[write.Kind] = refused; ctx.Err() == nil {
					q.evidence.Stored[write] = time.Now()
				}
			})
		}
		return done, nil
	})
}

// readAdmission finds how long a write to a Secret can take, since the watcher may not
// look whether it is stored. With no answer, the write gets as long as any can take.
func (q *evidenceReader) readAdmission(ctx context.Context, write model.ValuesWrite) {
	_ = lookAgain.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		longest, err := q.secretAdmission(ctx, write.Namespace)
		if apierrors.IsForbidden(err) {
			log.FromContext(ctx).Info("Can't tell how soon a Secret is stored, and will wait as long as any write can take", "error", err.Error())
			return true, nil
		}
		if err == nil {
			q.note(func() {
				if ctx.Err() == nil {
					q.evidence.Admission[write] = longest
				}
			})
		}
		return err == nil, nil
	})
}

func (q *evidenceReader) note(change func()) {
	q.mu.Lock()
	change()
	q.mu.Unlock()
	q.onChange()
}
