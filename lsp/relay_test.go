package lsp

import (
	"encoding/json"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"

	"tares/internal/proc"
)

// A tape is one side of a conversation that only listens.
type tape struct{ heard []message }

func (t *tape) WriteObject(m any) error { t.heard = append(t.heard, m.(message)); return nil }
func (*tape) ReadObject(any) error      { return io.EOF }
func (*tape) Close() error              { return nil }

// FuzzRelay checks that whatever Claude Code says reaches the server, and that only initialize is changed.
func FuzzRelay(f *testing.F) {
	f.Add(`{"id":1,"method":"initialize","params":{"rootUri":"file:///workspace"}}`)
	f.Add(`{"method":"textDocument/didOpen","params":{"textDocument":{"uri":"%","version":-1}}}`)
	f.Add(`{"id":1,"method":"initialize","params":{"capabilities":{"textDocument":null}}}`)
	f.Add(`{"id":"tares-1","result":null}`)
	f.Fuzz(func(t *testing.T, said string) {
		var m message
		if json.Unmarshal([]byte(said), &m) != nil {
			return
		}
		server := &tape{}
		r := &relay{launch: Launch{cmd: proc.Cmd{Dir: "/checkout"}}, server: server, board: &board{}}
		r.fromClient(m)
		for path, edit := range r.board.open {
			r.board.answered(path, edit.version) // which stops its timer
		}
		if len(server.heard) != 1 {
			t.Fatalf("the server heard %s", encode(server.heard))
		}
		var sent, heard initializeParams
		if m.Method == methodInitialize && json.Unmarshal(m.Params, &sent) == nil {
			if m.Params = server.heard[0].Params; json.Unmarshal(m.Params, &heard) != nil || heard.RootURI != "file:///checkout" {
				t.Errorf("the server starts with %s", m.Params)
			}
		}
		if !reflect.DeepEqual(server.heard[0], m) {
			t.Errorf("the server heard %s", encode(server.heard))
		}
	})
}

func TestRelayTellsTheServerThatItPulls(t *testing.T) {
	server := &tape{}
	r := &relay{server: server, board: &board{}}
	r.fromClient(newMessage(methodInitialize, initializeParams{Capabilities: json.RawMessage(`{"textDocument":{"hover":{}},"workspace":{}}`)}))
	if heard := string(server.heard[0].Params); !strings.Contains(heard, `{"textDocument":{"diagnostic":{},"hover":{}},"workspace":{}}`) {
		t.Errorf("the server starts with %s", heard)
	}
}

func TestRelayDropsLateAndRepeatedReports(t *testing.T) {
	t.Parallel()
	clientEnd, clientSide := net.Pipe()
	serverEnd, serverSide := net.Pipe()
	go newRelay(Launch{}, clientSide, serverSide, &board{}).run()
	client, server := frame(clientEnd), frame(serverEnd)
	defer client.Close()

	const uri = "file:///app/total.go"
	var m message
	send(client, newMessage(methodDidChange, documentParams{document{URI: uri, Version: 2}}))
	if err := server.ReadObject(&m); err != nil {
		t.Fatal(err)
	}
	go func() {
		report := func(version int, words string) {
			send(server, newMessage(methodPublish, publishParams[diagnostic]{uri, version, []diagnostic{{Message: words}}}))
		}
		report(1, "late")
		report(2, "current")
		report(2, "current")
		report(0, "more")
		server.Close()
	}()
	var heard []string
	for client.ReadObject(&m) == nil {
		if m.Method != methodPublish {
			continue
		}
		var report publishParams[diagnostic]
		if err := json.Unmarshal(m.Params, &report); err != nil {
			t.Fatal(err)
		}
		heard = append(heard, report.Diagnostics[0].Message)
	}
	if got := strings.Join(heard, " "); got != "current more" {
		t.Errorf("Claude Code heard %q", got)
	}
}
