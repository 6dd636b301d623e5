package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"net/http"
	"time"

	"tares/internal/api"
	"tares/internal/text"
)

// hash needs no salt or stretching, because every secret here is 128 random bits or more.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// CreateKey makes a key. Only the answer holds its secret.
func (s *Store) CreateKey(ctx context.Context, name string, scopes []api.Scope) (key api.Key, err error) {
	key = api.Key{ID: shortID(), Name: text.Line(name), Scopes: scopes, Created: time.Now().UTC()}
	if key.Scopes, err = api.ParseScopes(key.ScopeList()); err != nil {
		return key, err
	}
	if key.Name == "" || len(key.Name) > 100 {
		return key, api.Errorf(http.StatusBadRequest, "a key needs a name of at most 100 bytes: its holder's")
	}
	secret := "tares_" + rand.Text()
	err = exec(ctx, s.write, `INSERT INTO access_keys VALUES ($1, $2, $3, $4)`, key.ID, hash(secret), key.Created.UnixMicro(), doc(key))
	key.Secret = secret
	return key, err
}

// Key returns the key that has a secret.
func (s *Store) Key(ctx context.Context, secret string) (api.Key, bool, error) {
	return oneDoc[api.Key](ctx, s.read, `SELECT doc FROM access_keys WHERE hash = $1`, hash(secret))
}

// Keys lists the keys, oldest first.
func (s *Store) Keys(ctx context.Context) ([]api.Key, error) {
	return docs[api.Key](ctx, s.read, `SELECT doc FROM access_keys ORDER BY at`)
}

// RevokeKey ends a key, and with it every pass that it was given.
func (s *Store) RevokeKey(ctx context.Context, id string) error {
	return s.change(ctx, func(tx *sql.Tx) error {
		if revoked, err := affect(ctx, tx, `DELETE FROM access_keys WHERE id = $1`, id); !revoked {
			return cmp.Or(err, missing("key", id, "tares key list"))
		}
		return nil
	}, Pages)
}

// Pass is a kind of secret that stands in for a key, so that no key is ever in a URL or a cookie.
type Pass struct {
	kind string
	Life time.Duration
}

// A Link is used once, to get a Cookie.
var (
	Link   = Pass{"link", 5 * time.Minute}
	Cookie = Pass{"cookie", 30 * 24 * time.Hour}
)

// IssuePass returns a new pass for a key.
func (s *Store) IssuePass(ctx context.Context, pass Pass, key api.Key) (string, error) {
	secret := rand.Text()
	return secret, exec(ctx, s.write, `INSERT INTO passes VALUES ($1, $2, $3, $4)`, hash(secret), pass.kind, key.ID, time.Now().Add(pass.Life).UnixMicro())
}

// PassKey returns the key behind a pass that is still good. It uses a Link up.
func (s *Store) PassKey(ctx context.Context, pass Pass, secret string) (key api.Key, found bool, err error) {
	key, found, err = oneDoc[api.Key](ctx, s.read, `SELECT k.doc FROM passes p JOIN access_keys k ON k.id = p.key_id
		WHERE p.hash = $1 AND p.kind = $2 AND p.expires > $3`, hash(secret), pass.kind, time.Now().UnixMicro())
	if found && pass == Link {
		found, err = s.EndPass(ctx, secret)
	}
	return key, found, err
}

// EndPass ends a pass, and reports whether it was there.
func (s *Store) EndPass(ctx context.Context, secret string) (bool, error) {
	return affect(ctx, s.write, `DELETE FROM passes WHERE hash = $1`, hash(secret))
}
