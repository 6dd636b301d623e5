package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"

	"tares/internal/config"
)

// Settings are what an admin chose in the console.
type Settings struct {
	Model         string `json:"model,omitempty"`          // the summarizer's
	RetentionDays int    `json:"retention_days,omitempty"` // 0 keeps everything
}

func setting[T any](ctx context.Context, q querier, name string) (T, error) {
	value, _, err := oneDoc[T](ctx, q, `SELECT doc FROM settings WHERE name = $1`, name)
	return value, err
}

func (s *Store) saveSetting(ctx context.Context, name string, value any) error {
	return s.change(ctx, func(tx *sql.Tx) error {
		return exec(ctx, tx, `INSERT INTO settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET doc = excluded.doc`, name, doc(value))
	}, Pages)
}

// Settings returns the settings.
func (s *Store) Settings(ctx context.Context) (Settings, error) {
	return setting[Settings](ctx, s.read, "settings")
}

// SaveSettings replaces the settings.
func (s *Store) SaveSettings(ctx context.Context, settings Settings) error {
	return s.saveSetting(ctx, "settings", settings)
}

// Shared reports whether the database may serve several replicas.
func (s *Store) Shared() bool { return s.db != dialect(sqlite{}) }

// A SQLite file lies where a crew's stations can read it, so the provider's key
// goes into the folder that their sandbox hides. Replicas need it in the database.
func providerKeyPath() string { return config.Path("keys", "anthropic.key") }

// ProviderKey returns the Anthropic key that was saved, or "".
func (s *Store) ProviderKey(ctx context.Context) (string, error) {
	if s.Shared() {
		return setting[string](ctx, s.read, "anthropic_key")
	}
	key, err := os.ReadFile(providerKeyPath())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(key), err
}

// SaveProviderKey saves an Anthropic key, or with "" forgets it.
func (s *Store) SaveProviderKey(ctx context.Context, key string) error {
	if s.Shared() {
		return s.saveSetting(ctx, "anthropic_key", key)
	}
	return config.SaveKey(providerKeyPath(), key)
}
