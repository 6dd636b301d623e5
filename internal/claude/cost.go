package claude

import (
	"strconv"
	"strings"
)

// meter turns Claude Code's running total into rises. The total includes what
// a resumed conversation cost before, so the first reading is only the zero.
//
// A turn can last an hour and its result is lost if the process is killed, so
// the total is also asked for after each reply.
type meter struct {
	zeroed    bool
	total     float64
	lastReply string
}

const costRequest = "cost"

func (s *Session) askCost() { s.request(costRequest, request{Subtype: "get_session_cost"}) }

func (s *Session) followCost(event Event) {
	switch {
	case event.Type == "result":
		s.rise(event.TotalCost)
	case (event.Type == "assistant" && event.Message.ID != s.cost.lastReply) || event.Type == "user":
		s.cost.lastReply = event.Message.ID
		go s.askCost() // reading must never wait for writing
	}
}

func (s *Session) readCost(r response) {
	if r.RequestID != costRequest {
		return
	}
	total := dollars(r.Body.Text)
	if !s.cost.zeroed {
		s.cost.zeroed, s.cost.total = true, max(total, s.cost.total)
	}
	s.rise(total)
}

func (s *Session) rise(total float64) {
	if total > s.cost.total {
		s.host.Spent(total - s.cost.total)
		s.cost.total = total
	}
}

// dollars reads the first amount in a report such as "Total cost: $0.0120", or returns 0.
func dollars(report string) float64 {
	_, rest, _ := strings.Cut(report, "$")
	end := strings.IndexFunc(rest+" ", func(r rune) bool { return !strings.ContainsRune("0123456789.,", r) })
	amount, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimRight(rest[:end], "."), ",", ""), 64)
	if err != nil {
		return 0
	}
	return amount
}
