package lsp

import (
	"encoding/json"
	"io"
	"net/url"

	"github.com/sourcegraph/jsonrpc2"
)

// The few parts of the Language Server Protocol that Tares reads or writes.

const (
	methodInitialize  = "initialize"
	methodInitialized = "initialized"
	methodDidOpen     = "textDocument/didOpen"
	methodDidChange   = "textDocument/didChange"
	methodPublish     = "textDocument/publishDiagnostics"
	methodConfigure   = "workspace/didChangeConfiguration"

	severityError   = 1
	severityWarning = 2
)

type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

type span struct {
	Start position `json:"start"`
	End   position `json:"end"`
}

type diagnostic struct {
	Range    span            `json:"range"`
	Message  string          `json:"message"`
	Severity int             `json:"severity"`
	Code     json.RawMessage `json:"code,omitempty"`
	Source   string          `json:"source,omitempty"`
}

// publishParams holds diagnostics as D: raw to pass them on, typed to read them.
type publishParams[D any] struct {
	URI         string `json:"uri"`
	Version     int    `json:"version,omitempty"`
	Diagnostics []D    `json:"diagnostics"`
}

type document struct {
	URI        string `json:"uri"`
	LanguageID string `json:"languageId,omitempty"`
	Version    int    `json:"version,omitempty"`
	Text       string `json:"text,omitempty"`
}

type documentParams struct {
	Document document `json:"textDocument"`
}

type configureParams struct {
	Settings json.RawMessage `json:"settings"`
}

type executeCommandParams struct {
	Command   string `json:"command"`
	Arguments []any  `json:"arguments"`
}

type folder struct {
	URI  string `json:"uri"`
	Name string `json:"name"`
}

// initializeParams holds all that Claude Code sends.
type initializeParams struct {
	ProcessID    int             `json:"processId"`
	ClientInfo   json.RawMessage `json:"clientInfo,omitempty"`
	Capabilities json.RawMessage `json:"capabilities"`
	Options      json.RawMessage `json:"initializationOptions,omitempty"`
	RootPath     string          `json:"rootPath"`
	RootURI      string          `json:"rootUri"`
	Folders      []folder        `json:"workspaceFolders"`
}

// apply points p at a launch's root and options.
func (p *initializeParams) apply(launch Launch) {
	root := launch.cmd.Dir
	p.RootPath, p.RootURI, p.Folders = root, fileURI(root), []folder{{fileURI(root), "project"}}
	if len(launch.options) > 0 {
		p.Options = launch.options
	}
}

// offerToPull adds what the relay can do beyond Claude Code. Some servers
// advertise pulled diagnostics to all, but serve them only to a client that says so.
func (p *initializeParams) offerToPull() {
	all, documents := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	if json.Unmarshal(p.Capabilities, &all) == nil && json.Unmarshal(all["textDocument"], &documents) == nil && documents != nil {
		documents["diagnostic"] = json.RawMessage("{}")
		all["textDocument"] = encode(documents)
		p.Capabilities = encode(all)
	}
}

func fileURI(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// filePath is how documents are compared, since each program escapes URIs in its own way.
func filePath(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil {
		return uri
	}
	return parsed.Path
}

func frame(pipe io.ReadWriteCloser) jsonrpc2.ObjectStream {
	return jsonrpc2.NewBufferedStream(pipe, jsonrpc2.VSCodeObjectCodec{})
}

// encode is for this package's own types, which always encode.
func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}
