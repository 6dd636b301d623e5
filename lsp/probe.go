package lsp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"tares/internal/text"
)

// A FaultKind says in which way a server does not work.
type FaultKind string

// Each kind completes a sentence that starts with the server's name.
const (
	Missing      FaultKind = "is not installed"
	Exits        FaultKind = "exits instead of serving"
	Hangs        FaultKind = "starts but does not answer"
	Refuses      FaultKind = "refuses the project"
	NoTypeScript FaultKind = "cannot use the project's TypeScript"
	Silent       FaultKind = "answers but does not report a deliberate error in time"
)

// A Fault is the diagnosis of a server that does not work.
type Fault struct {
	Kind     FaultKind
	Server   string
	Evidence string // in the server's own words, where it had any
}

func (f *Fault) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s %s: %s", f.Server, f.Kind, f.Evidence), ": ")
}

// claudeCapabilities is what Claude Code offers a server, as far as diagnostics
// go. It never asks for them, so they count only when they are published.
const claudeCapabilities = `{
	"workspace": {"configuration": false, "workspaceFolders": false},
	"textDocument": {
		"synchronization": {"didSave": true},
		"publishDiagnostics": {"relatedInformation": true, "tagSupport": {"valueSet": [1, 2]}, "versionSupport": false}
	},
	"general": {"positionEncodings": ["utf-16"]}
}`

// farewell is how long a server gets to shut down by itself.
const farewell = time.Second

// Probe starts a server, shows it each language's mistake, and shuts it down.
// It returns a *Fault unless every mistake is reported before ctx ends.
func Probe(ctx context.Context, launch Launch, languages []Found) error {
	fault := func(kind FaultKind, evidence string) error {
		return &Fault{Kind: kind, Server: launch.Label, Evidence: text.Head(text.Line(evidence), 300)}
	}
	var stderr bytes.Buffer
	server, err := start(ctx, launch.cmd, &stderr)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return fault(Missing, "")
	} else if err != nil {
		return fault(Exits, err.Error())
	}
	client := newClient(launch, languages)
	answered, err := client.converse(ctx, server)
	if err == nil || ctx.Err() == nil {
		select {
		case <-server.exited:
		case <-time.After(farewell):
		}
	}
	server.stop()

	refusal, refused := errors.AsType[*jsonrpc2.Error](err)
	switch {
	case err == nil:
		return nil
	case refused && strings.Contains(refusal.Message, "TypeScript"):
		return fault(NoTypeScript, refusal.Message)
	case refused:
		return fault(Refuses, refusal.Message)
	case ctx.Err() != nil && answered:
		return fault(Silent, client.lastComplaint())
	case ctx.Err() != nil:
		return fault(Hangs, "")
	case strings.TrimSpace(stderr.String()) != "":
		return fault(Exits, gist(stderr.String()))
	case server.err != nil && !errors.Is(server.err, context.Canceled):
		return fault(Exits, server.err.Error())
	}
	return fault(Exits, "")
}

// gist picks from a dying program's output the line most likely to say why.
func gist(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return lines[max(0, slices.IndexFunc(lines, func(line string) bool { return strings.Contains(strings.ToLower(line), "error:") }))]
}

// A client plays Claude Code's part.
type client struct {
	launch   Launch
	samples  []document
	reported chan struct{} // closed once no mistake is awaited

	mu        sync.Mutex
	awaited   map[string]int // the line of each sample's mistake, by path
	complaint string
}

func newClient(launch Launch, languages []Found) *client {
	c := &client{launch: launch, reported: make(chan struct{}), awaited: map[string]int{}}
	for _, language := range languages {
		// In a folder of its own, a sample clashes with none of the project's packages.
		path := filepath.Join(launch.cmd.Dir, language.Roots[0], "tares_"+language.ID, "Sample"+language.Sample.Extension)
		c.samples = append(c.samples, document{fileURI(path), launch.Extensions[language.Sample.Extension], 1, language.Sample.Text + "\n"})
		c.awaited[path] = strings.Count(language.Sample.Text, "\n")
	}
	return c
}

// converse holds the whole conversation, and says whether it got past initialize.
func (c *client) converse(ctx context.Context, server io.ReadWriteCloser) (answered bool, err error) {
	if c.launch.relayed {
		ours, relays := net.Pipe()
		go newRelay(c.launch, relays, server, &board{}).run()
		server = ours
	}
	conn := jsonrpc2.NewConn(ctx, frame(server), jsonrpc2.AsyncHandler(jsonrpc2.HandlerWithError(c.handle)),
		jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	defer conn.Close()

	params := initializeParams{ProcessID: os.Getpid(), Capabilities: json.RawMessage(claudeCapabilities)}
	params.apply(c.launch)
	if err := conn.Call(ctx, methodInitialize, params, nil); err != nil {
		return false, err
	}
	// A notification fails only when the server has gone, which the wait below notices.
	_ = conn.Notify(ctx, methodInitialized, struct{}{})
	if c.launch.settings != nil && !c.launch.relayed {
		_ = conn.Notify(ctx, methodConfigure, configureParams{c.launch.settings})
	}
	for _, sample := range c.samples {
		_ = conn.Notify(ctx, methodDidOpen, documentParams{sample})
	}
	select {
	case <-c.reported:
	case <-conn.DisconnectNotify(): // as it also does when ctx ends
		return true, jsonrpc2.ErrClosed
	}
	leave, cancel := context.WithTimeout(ctx, farewell)
	defer cancel()
	if conn.Call(leave, "shutdown", nil, nil) == nil {
		_ = conn.Notify(leave, "exit", nil)
	}
	return true, nil
}

func (c *client) handle(_ context.Context, _ *jsonrpc2.Conn, request *jsonrpc2.Request) (any, error) {
	if request.Params == nil {
		return nil, nil
	}
	var params struct {
		publishParams[diagnostic]
		Type    int // of a message
		Message string
		Items   []json.RawMessage // the settings asked for
	}
	if err := json.Unmarshal(*request.Params, &params); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch request.Method {
	case "workspace/configuration":
		return make([]any, len(params.Items)), nil
	case "window/showMessage", "window/logMessage":
		if params.Type == severityError {
			c.complaint = params.Message
		}
	case methodPublish:
		path := filePath(params.URI)
		line, awaited := c.awaited[path]
		if awaited && slices.ContainsFunc(params.Diagnostics, func(d diagnostic) bool {
			return d.Severity <= severityError && d.Range.Start.Line >= line
		}) {
			if delete(c.awaited, path); len(c.awaited) == 0 {
				close(c.reported)
			}
		}
	}
	return nil, nil
}

func (c *client) lastComplaint() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.complaint
}
