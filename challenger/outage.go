package challenger

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"tares/internal/codex"
	"tares/internal/config"
)

// outage is a missing login or a usage limit, which Codex takes many seconds to find out again.
type outage struct {
	Failure codex.Failure `json:"failure"`
	Account string        `json:"account"`
	Since   time.Time     `json:"since"`
}

func outagePath() string { return config.Path("challenger", "outage.json") }

// Outage returns why Codex is not being tried just now, or nil. An outage ends
// at its RetryAt, when Codex's login or settings change, or when the clock goes back.
func Outage() *codex.Failure {
	var o outage
	_, _ = load(outagePath(), &o) // one that cannot be read is over
	if now := time.Now(); now.After(o.Failure.RetryAt) || now.Before(o.Since) || o.Account != account() {
		return nil
	}
	return &o.Failure
}

// ClearOutage has the next review try Codex again, as a person's retry should.
func ClearOutage() error { return ignore(os.ErrNotExist, os.Remove(outagePath())) }

func rememberOutage(failure codex.Failure) {
	_ = save(outagePath(), outage{Failure: failure, Account: account(), Since: time.Now()}) // at worst the next review finds out again
}

// account changes when the person logs in or sets Codex up differently.
func account() string {
	hash := sha256.New()
	fmt.Fprintln(hash, codex.Home(), os.Getenv("CODEX_API_KEY"))
	for _, name := range []string{"auth.json", "config.toml"} {
		if info, err := os.Stat(filepath.Join(codex.Home(), name)); err == nil {
			fmt.Fprintln(hash, name, info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
