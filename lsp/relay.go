package lsp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/sourcegraph/jsonrpc2"
)

// A message is any JSON-RPC message, with its parts left as they came.
type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

func newMessage(method string, params any) message {
	return message{Version: "2.0", Method: method, Params: encode(params)}
}

// A caller puts a request to the server.
type caller func(method string, params, result any) error

// A puller asks a server for a document's diagnostics.
type puller func(call caller, uri string) ([]json.RawMessage, error)

// A relay stands between Claude Code and a server and passes on what they say.
// It adds the launch's settings, fetches diagnostics from servers that wait to
// be asked, and notes on a board which edits have been answered.
type relay struct {
	launch         Launch
	client, server jsonrpc2.ObjectStream
	board          *board
	ended          chan struct{}

	mu         sync.Mutex
	initialize string // the id of that request, until it is answered
	pull       puller // nil for a server that publishes after every edit
	calls      map[string]chan message
	lastCall   int

	publishing sync.Mutex
	published  map[string]string // the last report on each file
}

func newRelay(launch Launch, client, server io.ReadWriteCloser, board *board) *relay {
	return &relay{
		launch: launch, client: frame(client), server: frame(server), board: board,
		ended: make(chan struct{}), calls: map[string]chan message{}, published: map[string]string{},
	}
}

// run returns when either side hangs up.
func (r *relay) run() {
	hungUp := make(chan struct{}, 2)
	pump := func(from jsonrpc2.ObjectStream, handle func(message)) {
		for {
			var m message
			if from.ReadObject(&m) != nil {
				hungUp <- struct{}{}
				return
			}
			handle(m)
		}
	}
	go pump(r.client, r.fromClient)
	go pump(r.server, r.fromServer)
	<-hungUp
	close(r.ended)
	r.client.Close()
	r.server.Close()
}

// send ignores a failure: that side has hung up, which its pump notices.
func send(to jsonrpc2.ObjectStream, m message) { _ = to.WriteObject(m) }

func (r *relay) fromClient(m message) {
	switch m.Method {
	case "":
		if r.takeAnswer(m) {
			return
		}
	case methodInitialize:
		var params initializeParams
		if json.Unmarshal(m.Params, &params) == nil {
			params.apply(r.launch)
			params.offerToPull()
			m.Params = encode(params)
		}
		r.mu.Lock()
		r.initialize = string(m.ID)
		r.mu.Unlock()
	case methodInitialized:
		if r.launch.settings != nil {
			defer send(r.server, newMessage(methodConfigure, configureParams{r.launch.settings}))
		}
	case methodDidOpen, methodDidChange:
		var params documentParams
		if json.Unmarshal(m.Params, &params) == nil {
			r.board.edited(filePath(params.Document.URI), params.Document.Version)
			if pull := r.puller(); pull != nil {
				defer func() { go r.fetch(pull, params.Document) }() // once the server has the edit
			}
		}
	}
	send(r.server, m)
}

func (r *relay) fromServer(m message) {
	if m.Method == "" {
		r.noteCapabilities(m)
		if r.takeAnswer(m) {
			return
		}
	}
	var report publishParams[json.RawMessage]
	if m.Method != methodPublish || json.Unmarshal(m.Params, &report) != nil {
		send(r.client, m)
		return
	}
	latest := r.board.latest(filePath(report.URI))
	if pull := r.puller(); pull != nil && latest != 0 {
		// It may be about text that has changed since, so it only prompts a fresh look.
		go r.fetch(pull, document{URI: report.URI, Version: latest})
		return
	}
	report.Version = cmp.Or(report.Version, latest)
	r.publish(report)
}

func (r *relay) noteCapabilities(response message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.initialize != "" && string(response.ID) == r.initialize {
		r.initialize, r.pull = "", choosePuller(response.Result)
		r.board.started()
	}
}

// takeAnswer reports whether a response was for the relay itself.
func (r *relay) takeAnswer(m message) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	answer, ours := r.calls[string(m.ID)]
	if ours {
		delete(r.calls, string(m.ID))
		answer <- m
	}
	return ours
}

func (r *relay) puller() puller {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pull
}

// choosePuller reads the server's answer to initialize.
func choosePuller(result json.RawMessage) puller {
	var offer struct {
		Capabilities struct {
			DiagnosticProvider     *struct{}
			ExecuteCommandProvider struct{ Commands []string }
		}
	}
	_ = json.Unmarshal(result, &offer) // what cannot be read is not on offer
	switch {
	case offer.Capabilities.DiagnosticProvider != nil:
		return pullDiagnostics
	case slices.Contains(offer.Capabilities.ExecuteCommandProvider.Commands, tsserverRequest):
		return askTSServer
	}
	return nil
}

func pullDiagnostics(call caller, uri string) ([]json.RawMessage, error) {
	var report struct{ Items []json.RawMessage }
	err := call("textDocument/diagnostic", documentParams{document{URI: uri}}, &report)
	return report.Items, err
}

// fetch asks the server what it thinks of an edit.
func (r *relay) fetch(pull puller, edit document) {
	call := func(method string, params, result any) error { return r.call(r.server, method, params, result) }
	found, err := pull(call, edit.URI)
	if err != nil { // a server may cancel a request when the save that follows an edit arrives
		found, err = pull(call, edit.URI)
	}
	if err != nil {
		r.board.answered(filePath(edit.URI), edit.Version) // there is nothing to wait for
		return
	}
	r.publish(publishParams[json.RawMessage]{edit.URI, edit.Version, append([]json.RawMessage{}, found...)})
}

// publish passes on diagnostics that are current and new. Claude Code ignores
// versions, and would pin a late or repeated report on the edit that follows.
func (r *relay) publish(report publishParams[json.RawMessage]) {
	path, m := filePath(report.URI), newMessage(methodPublish, report)
	r.publishing.Lock()
	defer r.publishing.Unlock()
	if report.Version >= r.board.latest(path) && r.published[path] != string(m.Params) {
		r.published[path] = string(m.Params)
		send(r.client, m)
	}
	go func() {
		// Claude Code reads in order, so any answer shows that it has taken the report in.
		_ = r.call(r.client, "workspace/configuration", json.RawMessage(`{"items": []}`), new(any))
		r.board.answered(path, report.Version)
	}()
}

// call puts a request of the relay's own to either side.
func (r *relay) call(to jsonrpc2.ObjectStream, method string, params, result any) error {
	request, answer := newMessage(method, params), make(chan message, 1)
	r.mu.Lock()
	r.lastCall++
	request.ID = fmt.Appendf(nil, `"tares-%d"`, r.lastCall) // unlike either side's own
	r.calls[string(request.ID)] = answer
	r.mu.Unlock()
	send(to, request)
	select {
	case m := <-answer:
		if m.Result == nil {
			return fmt.Errorf("%s: %s", method, m.Error)
		}
		return json.Unmarshal(m.Result, result)
	case <-r.ended:
		return jsonrpc2.ErrClosed
	}
}
