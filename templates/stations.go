package templates

import "embed"

//go:embed stations/*.md
var stationFiles embed.FS

var stations = newSet(stationFiles, "stations/*.md")

// Station renders a station's brief ("builder.md"), or one of the messages that its file defines.
func Station(name string, data any) string { return stations.render(name, data) }
