package console

import (
	"cmp"
	"net/http"

	"tares/internal/api"
)

// memoryList is memories, and whether the reader may decide on them.
type memoryList struct {
	api.Page[api.Memory]
	Decides bool
}

func (c *console) memories(r *http.Request, query api.MemoryQuery) (memoryList, error) {
	found, err := c.record.Memories(r.Context(), query)
	return memoryList{found, asker(r).May(api.Admin)}, err
}

func (c *console) memory(r *http.Request) (view, error) {
	state := cmp.Or(api.MemoryState(r.FormValue("state")), api.Proposed)
	list, err := c.memories(r, api.MemoryQuery{Paging: paging(r), State: state})
	return view{Page: "memory", Section: "memory", Title: "Memory", Data: struct {
		List   memoryList
		State  api.MemoryState
		States []api.MemoryState
	}{list, state, api.MemoryStates}}, err
}

func (c *console) decide(r *http.Request) error {
	decision := api.Decision{State: api.MemoryState(r.PostFormValue("state")), Text: r.PostFormValue("text")}
	_, err := c.record.Decide(r.Context(), r.PathValue("id"), decision, asker(r).Name)
	return err
}

// summaryCard is a summary with its proposals.
type summaryCard struct {
	api.Summary
	Proposals memoryList
}

func (c *console) summaryCard(r *http.Request, summary api.Summary) (*summaryCard, error) {
	proposals, err := c.memories(r, api.MemoryQuery{Summary: summary.ID})
	return &summaryCard{summary, proposals}, err
}

func (c *console) retrySummary(r *http.Request) error {
	return c.record.Retry(r.Context(), r.PostFormValue("id"))
}
