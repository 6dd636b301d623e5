package github

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// What all of GitHub's endpoints have in common: tokens, errors, rate limits, ETags and pages.

// A Request is one that the API has answered.
type Request struct {
	Method, Path string
	Status       int
}

// A refusal is an error's body.
type refusal struct {
	status  int
	Message string `json:"message"`
	Errors  any    `json:"errors,omitempty"` // details, or for some endpoints strings
	Docs    string `json:"documentation_url"`
}

type detail struct {
	Field   string `json:"field,omitempty"`
	Code    string `json:"code"`
	Message string `json:"message,omitempty"`
}

func (r *refusal) Error() string { return fmt.Sprint(r.status, " ", r.Message, " ", r.Errors) }

const docs = "https://docs.github.com/rest"

func refuse(status int, message string) *refusal {
	return &refusal{status: status, Message: message, Docs: docs}
}

func invalid(why detail) *refusal {
	return &refusal{status: http.StatusUnprocessableEntity, Message: "Validation Failed", Errors: []detail{why}, Docs: docs}
}

var (
	errNotFound  = refuse(http.StatusNotFound, "Not Found")
	errForbidden = refuse(http.StatusForbidden, "Resource not accessible by personal access token")
	errTooLong   = invalid(detail{Code: "custom", Message: "is too long"})
)

// A Fault spoils one request.
type Fault struct {
	Method, Suffix string // pick the request, by its method and the end of its path; either may be empty
	Before         func() // runs first, and may use the Server: the other side of a race
	Status         int    // is answered, if it is not 0,
	AfterActing    bool   // in place of the true answer, as when that gets lost
}

// Spoil has the next request that matches meet a fault.
func (s *Server) Spoil(f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, f)
}

func (s *Server) takeFault(r *http.Request) (f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.faults, func(f Fault) bool {
		return cmp.Or(f.Method, r.Method) == r.Method && strings.HasSuffix(r.URL.Path, f.Suffix)
	}); i >= 0 {
		f = s.faults[i]
		s.faults = slices.Delete(s.faults, i, i+1)
	}
	return f
}

const hourlyLimit = 5000

type limit struct {
	used          int
	reset, resume time.Time // the end of the primary limit's hour, and of a secondary limit
	status        int       // that a limit is reported with
}

// Exhaust uses up the primary rate limit until it resets. GitHub reports that with the status 403 or 429.
func (s *Server) Exhaust(status int, reset time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limit = limit{used: hourlyLimit, reset: reset, status: status}
}

// Throttle imposes a secondary rate limit for a while, with the status 403 or 429.
func (s *Server) Throttle(status int, wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limit.resume, s.limit.status = time.Now().Add(wait), status
}

// Used returns how much of the primary rate limit is spent.
func (s *Server) Used() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.limit.used
}

// admit refuses a request that has the wrong token or comes too soon.
func (s *Server) admit(header http.Header, r *http.Request) error {
	if time.Now().After(s.limit.reset) {
		s.limit.used, s.limit.reset = 0, time.Now().Add(time.Hour)
	}
	status := cmp.Or(s.limit.status, http.StatusForbidden)
	switch token := r.Header.Get("Authorization"); {
	case token == "", s.permissions[Self] == "none":
		return errNotFound // a private repository does not admit to existing
	case token != "Bearer "+Token && token != "token "+Token:
		return refuse(http.StatusUnauthorized, "Bad credentials")
	case time.Now().Before(s.limit.resume):
		header.Set("Retry-After", strconv.Itoa(int(time.Until(s.limit.resume).Seconds())+1))
		return &refusal{status: status, Message: "You have exceeded a secondary rate limit.", Docs: docs + "/overview/rate-limits-for-the-rest-api#about-secondary-rate-limits"}
	case s.limit.used >= hourlyLimit:
		return refuse(status, "API rate limit exceeded for user ID 1.")
	case r.Method != http.MethodGet && !s.mayWrite(Self):
		return errForbidden
	}
	return nil
}

// An endpoint answers with a value to encode, or a *refusal.
type endpoint func(*call) (any, error)

type call struct {
	*http.Request
	header http.Header // of the answer
}

func (s *Server) serve(answer endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		fault := s.takeFault(r)
		if fault.Before != nil {
			fault.Before()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		header := w.Header()
		var value any
		err := s.admit(header, r)
		if err == nil && (fault.Status == 0 || fault.AfterActing) {
			value, err = answer(&call{r, header})
		}
		if fault.Status != 0 {
			err = refuse(fault.Status, http.StatusText(fault.Status))
		}
		status := http.StatusOK
		if err != nil {
			refused, ok := errors.AsType[*refusal](err)
			if !ok {
				refused = refuse(http.StatusInternalServerError, err.Error())
			}
			status, value = refused.status, refused
		} else if r.Method == http.MethodPost && !strings.HasSuffix(r.URL.Path, "/reviews") {
			status = http.StatusCreated
		}
		body, _ := json.Marshal(value) // this package's own types
		if status == http.StatusOK && r.Method == http.MethodGet {
			header.Set("ETag", fmt.Sprintf(`W/"%x"`, sha256.Sum256(body)))
			header.Set("Cache-Control", "private, max-age=60, s-maxage=60")
			if r.Header.Get("If-None-Match") == header.Get("ETag") {
				status, body = http.StatusNotModified, nil
				header.Del("Link")
			}
		}
		if status != http.StatusNotModified {
			s.limit.used = min(s.limit.used+1, hourlyLimit)
		}
		for name, n := range map[string]int{"Limit": hourlyLimit, "Used": s.limit.used, "Remaining": hourlyLimit - s.limit.used, "Reset": int(s.limit.reset.Unix())} {
			header.Set("X-Ratelimit-"+name, strconv.Itoa(n))
		}
		header.Set("X-Ratelimit-Resource", "core")
		header.Set("Content-Type", "application/json; charset=utf-8")
		s.requests = append(s.requests, Request{r.Method, r.URL.Path, status})
		w.WriteHeader(status)
		_, _ = w.Write(body) // the client may have gone
	}
}

// number reads a number from the path, or returns 0.
func (c *call) number(name string) int {
	n, _ := strconv.Atoi(c.PathValue(name))
	return n
}

func (c *call) decode(body any) error {
	if json.NewDecoder(c.Body).Decode(body) != nil {
		return refuse(http.StatusBadRequest, "Problems parsing JSON")
	}
	return nil
}

// paged returns the page of items that a call asks for, and links to the others.
func paged[T any](c *call, items []T) []T {
	query := c.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	page, _ := strconv.Atoi(query.Get("page"))
	size, page = min(cmp.Or(max(size, 0), 30), 100), max(page, 1)
	var links []string
	link := func(relation string, to int) {
		query.Set("page", strconv.Itoa(to))
		links = append(links, fmt.Sprintf(`<http://%s%s?%s>; rel=%q`, c.Host, c.URL.Path, query.Encode(), relation))
	}
	if last := (len(items) + size - 1) / size; page < last {
		link("next", page+1)
		link("last", last)
	}
	if page > 1 {
		link("prev", page-1)
		link("first", 1)
	}
	if links != nil {
		c.header.Set("Link", strings.Join(links, ", "))
	}
	return append([]T{}, items[min((page-1)*size, len(items)):min(page*size, len(items))]...)
}
