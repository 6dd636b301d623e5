package settings

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/pelletier/go-toml/v2"

	"tares/internal/text"
)

// Load reads the file at path. What it leaves out has its default.
func Load(path string) (Settings, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return Settings{}, err
	}
	s := Defaults()
	err = s.decode(text.Decode(file))
	if s.Format > Format {
		return Settings{}, fmt.Errorf("%s was written by a newer Tares; install that version again", path)
	}
	if err == nil {
		err = s.Check()
	}
	if err != nil {
		return Settings{}, fmt.Errorf("%s: %w\nMend that file and run the command again", path, err)
	}
	return s, nil
}

// Save writes the file at path, whole or not at all.
func (s Settings) Save(path string) error {
	file, err := toml.Marshal(s)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, file, 0o600)
}

func (s *Settings) decode(document string) error {
	err := toml.NewDecoder(strings.NewReader(document)).DisallowUnknownFields().Decode(s)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("line %d: %w", line, unknownKey(strings.Join(unknown.Errors[0].Key(), ".")))
	}
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := fault.Position()
		return fmt.Errorf("line %d: %s", line, explain(fault, strings.Split(document, "\n")[line-1]))
	}
	if err != nil {
		return err
	}
	var table map[string]any
	if err := toml.Unmarshal([]byte(document), &table); err != nil {
		return err
	}
	return checkAmbiguity("", table)
}

// Set changes one setting, given as in "builder.model=opus". A key that begins
// with "repo." applies to repo.
func (s *Settings) Set(assignment string, repo *Repo) error {
	key, value, ok := strings.Cut(assignment, "=")
	if !ok {
		return fmt.Errorf("%q is not KEY=VALUE", assignment)
	}
	key = strings.ToLower(strings.TrimSpace(key))
	kind, known := keys()[key]
	if !known {
		return unknownKey(key)
	}
	wrong := fmt.Errorf("%q: %s takes %s", assignment, key, forms[kind].typed)
	if kind == reflect.String || kind == reflect.Struct {
		quoted, _ := toml.Marshal(map[string]string{"v": value}) // a string always encodes
		value = strings.TrimPrefix(string(quoted), "v = ")
	} else if value = strings.ToLower(strings.TrimSpace(value)); value == "unlimited" {
		value = "inf"
	} else if strings.Contains(value, "\n") { // the next line would be another setting
		return wrong
	}
	var target any = s
	if field, ok := strings.CutPrefix(key, "repo."); ok {
		key, target = field, repo
	}
	if toml.Unmarshal([]byte(key+" = "+value), target) != nil {
		return wrong
	}
	return nil
}

// Keys returns every setting's name.
func Keys() []string { return slices.Sorted(maps.Keys(keys())) }

func keys() map[string]reflect.Kind {
	found := map[string]reflect.Kind{}
	var walk func(prefix string, t reflect.Type)
	walk = func(prefix string, t reflect.Type) {
		for field := range t.Fields() {
			name, t := prefix+field.Tag.Get("toml"), field.Type
			switch {
			case field.Anonymous:
				walk(prefix, t)
			case t.Kind() == reflect.Slice:
				walk(name+".", t.Elem())
			case t.Kind() == reflect.Struct && t != reflect.TypeFor[Duration]():
				walk(name+".", t)
			default:
				found[name] = t.Kind()
			}
		}
	}
	walk("", reflect.TypeFor[Settings]())
	return found
}
