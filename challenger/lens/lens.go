package lens

import (
	"context"
	"tares/challenger/patch"
)

func Refactor(string, []patch.File) []string { return nil }
func Coverage([]patch.File) []string         { return nil }
func Dependencies(context.Context, patch.Store, string, string, []patch.File) ([]string, error) {
	return nil, nil
}
