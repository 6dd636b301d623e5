package lsp

import (
	"encoding/json"
	"net"
	"strings"
	"testing"
)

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
