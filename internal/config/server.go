package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"hash/fnv"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// Where `tares up` listens unless it is told otherwise.
const (
	DefaultURL    = "http://127.0.0.1:8787"
	DefaultMCPURL = "http://127.0.0.1:8788/mcp"
)

// Server says where the record is kept. What was not configured is empty.
type Server struct {
	URL    string `json:"url,omitempty"`
	MCPURL string `json:"mcp_url,omitempty"`
	Token  string `json:"token,omitempty"`
}

// recordOptions are the plugin's options about the record. Claude Code hands
// them only to hooks, which save them for commands, crews and `tares mcp`.
type recordOptions struct {
	Format int `json:"format"`
	Server
	MarkedOnly bool `json:"marked_only,omitempty"`
}

func optionsPath() string { return Path("keys", "plugin-options.json") }

// NoKey is the value of access_token that means none, since Claude Code cannot unset a saved secret.
const NoKey = "none"

func parseOptions(option func(name string) string) recordOptions {
	stream, err := strconv.ParseBool(cmp.Or(option("stream_sessions"), "true"))
	options := recordOptions{
		Format:     1,
		Server:     Server{URL: option("tares_url"), MCPURL: option("mcp_url"), Token: option("access_token")},
		MarkedOnly: err != nil || !stream, // a value that is not clearly yes records less
	}
	if options.Token == NoKey {
		options.Token = ""
	}
	return options
}

func savedOptions() (options recordOptions) {
	if saved, err := os.ReadFile(optionsPath()); err == nil {
		_ = json.Unmarshal(saved, &options) // the next session replaces a damaged copy
	}
	return options
}

// ownOptionsVariable marks a hook of the person's session, and what it starts.
const ownOptionsVariable = "TARES_OWN_OPTIONS"

// UseOwnOptions keeps this hook to the server that its session began with,
// whichever has been saved since. A station's copy of the plugin has no options.
func UseOwnOptions() {
	if _, isStation := CurrentStation(); !isStation {
		_ = os.Setenv(ownOptionsVariable, "1") // the name is valid
	}
}

// PluginServer returns the server that the plugin's options name.
func PluginServer() Server {
	if os.Getenv(ownOptionsVariable) != "" {
		return parseOptions(Option).tidy()
	}
	return savedOptions().tidy()
}

// SavePluginOptions keeps the plugin's options for commands and crews.
func SavePluginOptions(option func(name string) string) error {
	if options := parseOptions(option); options != (recordOptions{Format: options.Format}) {
		return SaveJSONDurably(optionsPath(), options)
	}
	return ForgetPluginOptions()
}

// ForgetPluginOptions sends commands and crews back to the local server.
func ForgetPluginOptions() error {
	if err := os.Remove(optionsPath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// StreamsEverySession reports whether sessions that are not marked are recorded too.
// Turning that off reaches the sessions that are open.
func StreamsEverySession() bool {
	return !parseOptions(Option).MarkedOnly && !savedOptions().MarkedOnly
}

// CurrentServer returns the server that the environment names, or else the plugin's options.
func CurrentServer() Server {
	given := Server{URL: os.Getenv("TARES_URL"), MCPURL: os.Getenv("TARES_MCP_URL"), Token: os.Getenv("TARES_TOKEN")}
	env, plugin := given.tidy(), PluginServer()
	switch {
	case strings.TrimSpace(given.URL+given.MCPURL) == "": // the default address counts as a choice
		env.URL, env.MCPURL = plugin.URL, plugin.MCPURL
	case plugin.URL != "" && plugin.URL != env.URL:
		plugin.Token = "" // it is another server's key
	}
	env.Token = cmp.Or(env.Token, plugin.Token)
	return env
}

// tidy derives either address from the other, since every address of a server serves all of it.
func (s Server) tidy() Server {
	clean := func(address, preset string) string {
		address = strings.TrimRight(strings.TrimSpace(address), "/")
		if address == preset {
			return ""
		}
		return address
	}
	s.URL, s.MCPURL, s.Token = clean(s.URL, DefaultURL), clean(s.MCPURL, DefaultMCPURL), strings.TrimSpace(s.Token)
	s.URL = cmp.Or(s.URL, strings.TrimSuffix(s.MCPURL, "/mcp"))
	if s.MCPURL == "" && s.URL != "" {
		s.MCPURL = s.URL + "/mcp"
	}
	return s
}

// Local reports whether s means the server that this Home starts, with the keys that it made.
func (s Server) Local() bool { return s.Token == "" && (s.URL == "" || LoopbackAddress(s.URL) != "") }

// Outbox returns the folder of what waits for s. Each server has its own, so
// that a session never reaches a server that it was not meant for.
func (s Server) Outbox() string {
	if s.Local() {
		return Path("outbox", "local")
	}
	hash := fnv.New64a()
	hash.Write([]byte(s.URL))
	return Path("outbox", strconv.FormatUint(hash.Sum64(), 16))
}

// LoopbackAddress returns the host and port of a plain-http URL on this machine, or else "".
func LoopbackAddress(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" || parsed.Port() == "" || !IsLoopback(parsed.Hostname()) {
		return ""
	}
	return parsed.Host
}

// IsLoopback reports whether host names this machine.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
