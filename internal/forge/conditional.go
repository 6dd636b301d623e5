package forge

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// maxBytes bounds one answer, and all that are remembered together.
const maxBytes = 32 << 20

// conditional asks again for what it has read before only "if it changed",
// which costs none of the rate limit. Unlike a cache it always asks, since
// GitHub lets answers be reused for a minute and a crew must not act on one.
type conditional struct {
	next http.RoundTripper

	mu      sync.Mutex
	answers map[string]answer // by URL
	size    int
}

type answer struct {
	etag, link string
	body       []byte
}

func (c *conditional) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		return c.next.RoundTrip(request)
	}
	key := request.URL.String()
	c.mu.Lock()
	known, remembered := c.answers[key]
	c.mu.Unlock()
	if remembered {
		request = request.Clone(request.Context())
		request.Header.Set("If-None-Match", known.etag)
	}
	response, err := c.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxBytes))
	switch {
	case err != nil:
		return nil, fmt.Errorf("read GitHub's answer: %w", err)
	case remembered && response.StatusCode == http.StatusNotModified:
		response.StatusCode, body = http.StatusOK, known.body
		response.Header.Set("Link", known.link)
	case response.StatusCode == http.StatusOK:
		c.remember(key, answer{response.Header.Get("ETag"), response.Header.Get("Link"), body})
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func (c *conditional) remember(key string, fresh answer) {
	// A full last page stays the same when the list grows, and would hide the page after it.
	var items []json.RawMessage
	fullLastPage := !strings.Contains(fresh.link, `rel="next"`) && json.Unmarshal(fresh.body, &items) == nil && len(items) >= pageSize

	c.mu.Lock()
	defer c.mu.Unlock()
	c.size -= len(c.answers[key].body)
	delete(c.answers, key)
	if fresh.etag == "" || fullLastPage {
		return
	}
	if c.answers == nil || c.size+len(fresh.body) > maxBytes {
		c.answers, c.size = map[string]answer{}, 0
	}
	c.answers[key] = fresh
	c.size += len(fresh.body)
}
