package server_test

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tares/internal/api"
	"tares/internal/rehearsal"
)

func TestTwoReplicas(t *testing.T) {
	t.Parallel()
	database := rehearsal.Postgres(t)()
	one, two := serve(t, "--database", database), serve(t, "--database", database)
	for _, replica := range []*served{one, two} {
		replica.Claude.Script(summarize, rehearsal.After(200*time.Millisecond, rehearsal.Say(sampleSummary)))
	}

	// What one replica takes in reaches the other's pages, and each summary is asked for once.
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, two.URL+"/live", nil))
	request.Header.Set("Authorization", "Bearer "+one.admin)
	live, err := (&http.Client{Timeout: time.Minute}).Do(request)
	check(err)
	defer live.Body.Close()
	updates := bufio.NewReader(live.Body)
	awaitUpdate := func() {
		for line := ""; !strings.HasPrefix(line, "data:"); {
			line = must(updates.ReadString('\n'))
		}
	}
	awaitUpdate()
	one.ship(one.plugin, sampleCrew()...)
	awaitUpdate()
	for i := range 4 {
		one.ship(one.plugin, sampleSession(fmt.Sprint("marked-", i))...)
	}
	for i := range 4 {
		two.summary(fmt.Sprint("marked-", i), api.SummaryWritten)
	}
	equal(t, "requests for a summary", len(one.Claude.Requests())+len(two.Claude.Requests()), 4)

	// Two machines stream through a balancer, which takes turns between the replicas, and one is killed.
	var requests atomic.Int64
	var failed atomic.Bool
	first, second := must(url.Parse(one.URL)), must(url.Parse(two.URL))
	balancer := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			if failed.Load() || requests.Add(1)%2 == 0 {
				r.SetURL(second)
			} else {
				r.SetURL(first)
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			failed.Store(true)
			w.WriteHeader(http.StatusBadGateway)
		},
	})
	t.Cleanup(balancer.Close)
	var writers []*writer
	for _, name := range []string{"alpha", "beta"} {
		machine := rehearsal.Start(t)
		machine.Env = append(machine.Env, "TARES_URL="+balancer.URL, "TARES_MCP_URL=", "TARES_TOKEN="+one.newKey(name, api.Read, api.Ingest))
		writers = append(writers, newWriter(machine, name).write(3000, "ok"))
	}
	for _, w := range writers {
		w.hook("Stop")
	}
	two.await("alpha", func(s api.Session) bool { return s.Prompts > 0 })
	one.kill()
	for _, w := range writers {
		w.write(500, "ok").finish(two)
		equal(t, "the sender", two.await(w.id, func(api.Session) bool { return true }).Sender, w.id)
	}
	equal(t, "a request met the dead replica", failed.Load(), true)

	// A summary that a replica was writing when it died is written by the other.
	two.Claude.Script(summarize, rehearsal.After(time.Hour, rehearsal.Say("Never.")))
	asked := len(two.Claude.Requests())
	two.ship(two.plugin, sampleSession("orphan")...)
	rehearsal.Eventually(t, "the model is asked", func() bool { return len(two.Claude.Requests()) > asked })
	one.up()
	two.kill()
	contains(t, "the summary", one.summary("orphan", api.SummaryWritten).Text, "Fixed in round 2")

	// The commands move all of it to SQLite.
	local := serve(t)
	one.Must(one.Dir, "tares", "export", local.Dir+"/record.jsonl")
	local.Must(local.Dir, "tares", "import", "record.jsonl")
	equal(t, "the imported sessions", local.Must(local.Dir, "tares", "sessions", "list", "--json"), one.Must(one.Dir, "tares", "sessions", "list", "--json"))
	equal(t, "summaries paid for again", len(local.Claude.Requests()), 0)
}
