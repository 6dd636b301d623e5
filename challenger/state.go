package challenger

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"tares/internal/config"
)

// format is the version of every state file.
const format = 1

type envelope[T any] struct {
	Format int `json:"format"`
	State  *T  `json:"state"`
}

var errDamaged = errors.New("is damaged")

func newerFormat(path string) error {
	return fmt.Errorf("%s was written by a newer Tares; update this one", path)
}

// load reads a state file into state, which stays as it is if there is none.
func load[T any](path string, state *T) (content []byte, err error) {
	content, err = os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	file := envelope[T]{State: state}
	switch err := json.Unmarshal(content, &file); {
	case file.Format > format:
		return nil, newerFormat(path)
	case err != nil || file.Format != format:
		return nil, fmt.Errorf("%s %w", path, errDamaged)
	}
	return content, nil
}

// lockState takes a state file's lock. Readers need none, because the file is replaced in one step.
func lockState(path string) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	return lock, lock.Lock()
}

// update changes a state file under its lock. A damaged file is set aside and reported once.
func update[T any](path string, change func(*T) error) error {
	lock, err := lockState(path)
	if err != nil {
		return err
	}
	defer lock.Close()
	var state T
	_, err = load(path, &state)
	if errors.Is(err, errDamaged) {
		aside := os.Rename(path, path+".damaged")
		return errors.Join(fmt.Errorf("%w, so it was set aside and what it held is forgotten", err), aside)
	}
	if err != nil {
		return err
	}
	if err := change(&state); err != nil {
		return err
	}
	return config.SaveJSON(path, envelope[T]{Format: format, State: &state})
}

// save replaces a state file.
func save[T any](path string, state T) error {
	return renew(path, func(old *T) error { *old = state; return nil })
}

// renew is update for a change that loses nothing by starting afresh when the file is damaged.
func renew[T any](path string, change func(*T) error) error {
	err := update(path, change)
	if errors.Is(err, errDamaged) {
		return update(path, change)
	}
	return err
}

// fileName turns an id from outside into the name of one file.
func fileName(id string) string { return url.QueryEscape(id) + ".json" }

// keep is how long state that nothing has touched is kept. The history is kept for good.
const keep = 90 * 24 * time.Hour

// prune removes the files in dir that are older than keep, and their locks.
func prune(dir string) {
	files, _ := os.ReadDir(dir) // what cannot be tidied does no harm
	for _, file := range files {
		path := filepath.Join(dir, file.Name())
		info, err := os.Stat(strings.TrimSuffix(path, ".lock")) // a lock is in use as long as its file
		if err != nil {
			info, err = file.Info()
		}
		if err == nil && time.Since(info.ModTime()) > keep {
			_ = os.Remove(path)
		}
	}
}

// ignore returns err, unless it is the expected one.
func ignore(expected, err error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
