package rehearsal

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// endpoint is what both scripted models share: a server and a log of requests.
type endpoint[R any] struct {
	server   *httptest.Server
	mu       sync.Mutex
	requests []R
}

// URL returns the endpoint's address.
func (e *endpoint[R]) URL() string { return e.server.URL }

// Requests returns every request so far, oldest first.
func (e *endpoint[R]) Requests() []R {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.requests)
}

func (e *endpoint[R]) close() {
	e.server.CloseClientConnections()
	e.server.Close()
}

// Fault is an HTTP error in place of a model's answer.
type Fault struct {
	Status  int
	Type    string // the API's name for the error
	Message string
	Header  http.Header
}

// answer waits for delay, then sends fault if there is one. It reports whether
// a normal answer is still owed.
func answer(w http.ResponseWriter, r *http.Request, delay time.Duration, fault *Fault) bool {
	select {
	case <-time.After(delay):
	case <-r.Context().Done():
		return false
	}
	if fault == nil {
		return true
	}
	maps.Copy(w.Header(), fault.Header)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(fault.Status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":%s,"message":%s}}`, encode(fault.Type), encode(fault.Message))
	return false
}

// decode reads a JSON request into body and returns it as it came.
func decode(w http.ResponseWriter, r *http.Request, body any) (raw []byte, ok bool) {
	raw, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(raw, body)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	return raw, err == nil
}

func encode(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // a mistake in a script
	}
	return string(encoded)
}

// words is message content in any of the APIs' shapes, flattened to its text.
type words string

func (w *words) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(w)) == nil {
		return nil
	}
	var blocks []struct{ Text, Content words }
	err := json.Unmarshal(data, &blocks)
	var parts []string
	for _, block := range blocks {
		parts = append(parts, string(block.Text+block.Content))
	}
	*w = words(strings.Join(parts, "\n"))
	return err
}
