package plane

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Relay stands between a process and the API server, and makes its watches of
// Flux's objects and of Namespaces run late, as a busy API server does. All other requests pass at once.
type Relay struct {
	server  *httptest.Server
	process *Process
	env     []string

	mu sync.Mutex
	// lags and stalls are by resource.
	lags   map[string]time.Duration
	stalls map[string]stall
}

type stall struct {
	texts   []string
	resumed chan struct{}
}

// NewRelay takes effect when the process next starts, and so does its Close.
func NewRelay(process *Process) (*Relay, error) {
	kubeconfig := strings.TrimPrefix(process.Env[0], "KUBECONFIG=")
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	r := &Relay{process: process, env: process.Env, lags: map[string]time.Duration{}, stalls: map[string]stall{}}
	r.server = httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(req *httputil.ProxyRequest) { req.SetURL(target) }, Transport: transport, FlushInterval: -1,
		ErrorLog:     log.New(io.Discard, "", 0),
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ModifyResponse: func(response *http.Response) error {
			if req := response.Request; req.URL.Query().Get("watch") == "true" &&
				(strings.Contains(req.URL.Path, ".fluxcd.io/") || req.URL.Path == "/api/v1/namespaces") {
				response.Body = r.delay(req.Context(), path.Base(req.URL.Path), response.Body)
			}
			return nil
		},
	})
	relayed := kubeconfig + ".relayed"
	process.Env = append([]string{"KUBECONFIG=" + relayed}, process.Env[1:]...)
	return r, clientcmd.WriteToFile(kubeconfigOf(clientcmdapi.Cluster{Server: r.server.URL}, clientcmdapi.AuthInfo{}), relayed)
}

// Close cuts the process off, if it is running.
func (r *Relay) Close() {
	r.process.Env = r.env
	// The listener goes first. A watch that the process opened anew would be waited for without end.
	_ = r.server.Config.Close()
	r.server.Close()
}

// SetLag makes each event of a resource's watches come this much later.
func (r *Relay) SetLag(resource string, lag time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lags[resource] = lag
}

// Stall stops a resource's watches at the next event that holds all the texts, until resume is called.
func (r *Relay) Stall(resource string, texts ...string) (resume func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	resumed := make(chan struct{})
	r.stalls[resource] = stall{texts, resumed}
	return sync.OnceFunc(func() { close(resumed) })
}

func (r *Relay) delay(ctx context.Context, resource string, body io.ReadCloser) io.ReadCloser {
	type event struct {
		line []byte
		at   time.Time
	}
	events := make(chan event, 1<<14)
	var readErr error
	go func() {
		defer close(events)
		for lines := bufio.NewReader(body); readErr == nil; {
			var line []byte
			line, readErr = lines.ReadBytes('\n')
			events <- event{line, time.Now()}
		}
	}()
	out, in := io.Pipe()
	go func() {
		defer body.Close()
		for e := range events {
			r.mu.Lock()
			lag, stall := r.lags[resource], r.stalls[resource]
			r.mu.Unlock()
			time.Sleep(time.Until(e.at.Add(lag)))
			if stall.resumed != nil && !slices.ContainsFunc(stall.texts, func(text string) bool { return !bytes.Contains(e.line, []byte(text)) }) {
				select {
				case <-stall.resumed:
				case <-ctx.Done():
				}
			}
			_, _ = in.Write(e.line) // It fails once the process has gone, and the read ends too.
		}
		in.CloseWithError(readErr)
	}()
	return out
}
