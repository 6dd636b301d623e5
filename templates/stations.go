package templates

import (
	"embed"
	"io/fs"
	"path"
	"strings"
)

//go:embed stations
var stationFiles embed.FS

var stations = newSet(stationFiles, "stations/*.md")

// Station renders a station's brief ("builder.md"), or one of the messages that its file defines.
func Station(name string, data any) string { return stations.render(name, data) }

// Judges names the stations that judge each hand-in: one for each file in stations/judges.
func Judges() (roles []string) {
	files, _ := fs.Glob(stationFiles, "stations/judges/*.md") // the pattern is well formed
	for _, file := range files {
		roles = append(roles, strings.TrimSuffix(path.Base(file), ".md"))
	}
	return roles
}

// Judge renders the brief of one of the Judges, whose file says only what it is to look for.
func Judge(role string) string {
	question, _ := stationFiles.ReadFile("stations/judges/" + role + ".md")
	return Station("judge.md", struct{ Role, Question string }{role, strings.TrimSpace(string(question))})
}
