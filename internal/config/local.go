package config

import (
	"encoding/json"
	"os"
)

// LocalServer is the server that this Home started.
type LocalServer struct {
	Format int    `json:"format"`
	PID    int    `json:"pid"`
	URL    string `json:"url"`
	MCPURL string `json:"mcp_url"`
}

// LocalServerPath returns the file that the local server keeps locked, and
// fills in once it holds its ports.
func LocalServerPath() string { return Path("server", "running.json") }

// RunningServer returns the local server, if it runs.
func RunningServer() (server LocalServer, running bool) {
	if !Locked(LocalServerPath()) {
		return server, false
	}
	content, err := os.ReadFile(LocalServerPath())
	return server, err == nil && json.Unmarshal(content, &server) == nil
}
