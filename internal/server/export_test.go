package server_test

import (
	"database/sql"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tares/internal/rehearsal"
)

func TestAnExportOfADamagedRecordSaysSoAndIsNotKept(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.ship(s.plugin, append(usualSession(0, 0), append(usualSession(1, 0), usualSession(2, 0)...)...)...)
	s.Write(s.Dir, rehearsal.Files{"backup": "the last good one"})
	db := must(sql.Open("sqlite", filepath.Join(s.Getenv("TARES_HOME"), "server", "record.db")+"?_pragma=busy_timeout(60000)"))
	defer db.Close()
	for _, damage := range []struct{ at, says string }{{"max", "nothing was written to backup"}, {"min", "tares down"}} {
		must(db.Exec(`UPDATE events SET data = '{?' WHERE seq = (SELECT ` + damage.at + `(seq) FROM events)`))
		contains(t, "the error", s.Run(s.Dir, "tares", "export", "backup").String(), "exit status 1", "database is damaged", damage.says)
		equal(t, "the file", string(must(os.ReadFile(filepath.Join(s.Dir, "backup")))), "the last good one")
		if damage.at == "max" {
			piped := s.Run(s.Dir, "sh", "-c", "tares export | tares import")
			contains(t, "the errors", piped.String(), "exit status 1", "not the whole record", "cut short")
		}
	}
}

func TestAnExportThatAProxyCutCleanlyIsNotKept(t *testing.T) {
	t.Parallel()
	s := serve(t)
	_, whole := s.request(s.admin, http.MethodGet, "/api/export", "")
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		must(io.WriteString(w, strings.TrimSuffix(whole, `{"end":true}`+"\n")))
	}))
	defer proxy.Close()
	result := s.Run(s.Dir, "env", "TARES_URL="+proxy.URL, "TARES_TOKEN=any", "tares", "export", "backup")
	contains(t, "the error", result.String(), "exit status 1", "broke off")
	equal(t, "the files", must(filepath.Glob(filepath.Join(s.Dir, "*backup*"))), nil)
}
