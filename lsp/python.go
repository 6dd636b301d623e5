package lsp

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
)

// addVirtualEnvironments shows pyright a project's packages as plain folders.
// Given the environment itself, it would run the python in there.
func addVirtualEnvironments(launch *Launch, place Place) (err error) {
	var settings struct {
		Python struct {
			Analysis struct {
				ExtraPaths      []string `json:"extraPaths"`
				AutoSearchPaths bool     `json:"autoSearchPaths"`
			} `json:"analysis"`
		} `json:"python"`
	}
	analysis := &settings.Python.Analysis
	analysis.AutoSearchPaths = true
	for _, root := range place.Roots {
		dir := filepath.Join(place.Workspace, root)
		folders, _ := fs.Glob(os.DirFS(dir), "*venv/lib/python*/site-packages") // the pattern is well formed
		for _, folder := range folders {
			analysis.ExtraPaths = append(analysis.ExtraPaths, filepath.Join(dir, folder))
		}
	}
	if analysis.ExtraPaths != nil {
		launch.settings, err = json.Marshal(settings)
	}
	return err
}
