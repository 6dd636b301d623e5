package forge

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/google/go-github/v93/github"

	"tares/internal/text"
)

// Errors that a crew tells apart with errors.Is. Any other, such as a network
// failure or a 502, may pass by itself.
var (
	ErrDenied    = errors.New("GitHub denied access")                  // until the person mends the token
	ErrNotFound  = errors.New("GitHub did not find it")                // or the token may not see it
	ErrRefused   = errors.New("GitHub refused")                        // a request that would fail again
	ErrHeadMoved = errors.New("the pull request has another head")     // than the one to merge
	ErrNotYet    = errors.New("the pull request cannot be merged yet") // Look says why
	ErrClosed    = errors.New("the pull request was closed")           // without a merge
)

// RateLimitError says that GitHub wants no request before Until.
type RateLimitError struct{ Until time.Time }

func (e *RateLimitError) Error() string {
	return "GitHub's rate limit is reached; try again at " + e.Until.Local().Format(time.TimeOnly)
}

const otherToken = "run `gh auth login`, or set GITHUB_TOKEN to a token with write access"

// explain turns go-github's error into one of this package's.
func (c *Client) explain(action string, err error) error {
	if err == nil {
		return nil
	}
	if until, limited := limitedUntil(err); limited {
		return &RateLimitError{until}
	}
	action = fmt.Sprintf("%s in %s", action, c)
	switch said := reason(err); {
	case hasStatus(err, http.StatusUnauthorized), hasStatus(err, http.StatusForbidden):
		return fmt.Errorf("%s: %w (%s); %s", action, ErrDenied, said, otherToken)
	case hasStatus(err, http.StatusNotFound), hasStatus(err, http.StatusGone):
		return fmt.Errorf("%s: %w; check `git remote -v`, and that the token can see the repository", action, ErrNotFound)
	case hasStatus(err, http.StatusUnprocessableEntity):
		return fmt.Errorf("%s: %w: %s", action, ErrRefused, said)
	}
	return fmt.Errorf("%s: %w", action, err)
}

// limitedUntil follows GitHub's advice: wait as long as it says, or else a minute.
func limitedUntil(err error) (time.Time, bool) {
	wait := time.Minute
	if primary, ok := errors.AsType[*github.RateLimitError](err); ok {
		wait = time.Until(primary.Rate.Reset.Time)
	} else if secondary, ok := errors.AsType[*github.AbuseRateLimitError](err); ok {
		if secondary.RetryAfter != nil {
			wait = *secondary.RetryAfter
		}
	} else if refusal, ok := errors.AsType[*github.ErrorResponse](err); !ok {
		return time.Time{}, false
	} else if seconds, bad := strconv.Atoi(refusal.Response.Header.Get("Retry-After")); bad == nil {
		wait = time.Duration(seconds) * time.Second
	} else if refusal.Response.StatusCode != http.StatusTooManyRequests {
		return time.Time{}, false
	}
	return time.Now().Add(max(wait, time.Second)), true // never at once, even if the clocks differ
}

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*github.ErrorResponse](err)
	return ok && refusal.Response.StatusCode == status
}

// reason returns GitHub's own words for a refusal.
func reason(err error) string {
	refusal, ok := errors.AsType[*github.ErrorResponse](err)
	if !ok {
		return ""
	}
	said := refusal.Message
	for _, detail := range refusal.Errors {
		if detail.Message != "" {
			said += ": " + detail.Message
		} else {
			said += ": " + detail.Field + " is " + detail.Code
		}
	}
	return text.Head(text.Line(said), 500)
}
