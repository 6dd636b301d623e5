package challenger

import (
	"testing"

	"tares/internal/event"
)

func found(code, title, body string) event.Finding {
	return event.Finding{Priority: 1, File: "cart.ts", Title: title, Body: body, Line: 9, ExcerptLine: 8, Excerpt: "}\n" + code + "\n"}
}

// The pairs are model-labelled.
func TestWaiverMatchesOnlyTheSameObjection(t *testing.T) {
	const last, query = "return items[items.length]", "db.query(`SELECT * FROM users WHERE name = ${name}`)"
	index := found(last, "Index is out of range", "items[items.length] reads past the end of the array and returns undefined.")
	injection := found(query, "SQL injection through name", "The name is interpolated into the statement, so a quote changes the query.")
	for _, c := range []struct {
		waived, now event.Finding
		same        bool
	}{
		{index, found("    "+last, index.Title, "Other words."), true},
		{index, found(last, "Out-of-bounds index when reading the last item", "This reads one past the end of the array."), true},
		{index, found(last+" as Item", "Off-by-one read past the end of the array", "The index items.length is out of range, so undefined is returned."), true},
		{injection, found(query, "Unescaped name allows SQL injection", "Interpolating it lets a quote alter the statement."), true},
		{found("", "Division by zero when the cart is empty", ""), found("", "Empty cart divides by zero", ""), true},

		{index, found("return prices[i + 1]", index.Title, "The loop reads past the end of prices."), false},
		{index, found(last, "The returned item can be mutated", "Callers get a reference into the array and can change the cart."), false},
		{injection, found(query, "The query is not awaited", "Its promise is dropped, so errors are lost."), false},
		{injection, found(query, "Log injection through name", "The name is interpolated into the statement, which is logged."), false},
		{found("save(user)", "Missing null check on user", "It may be null."), found("save(user)", "Missing permission check on user", "Anyone may save."), false},
		{found("f(a)", "Unhandled error", "The error of f is dropped."), found("g(b)", "Unhandled error", "The error of g is dropped."), false},
	} {
		if got := markWaived([]event.Finding{c.now}, []waiver{{Finding: c.waived}})[0].Waived; got != c.same {
			t.Errorf("%q after %q: waived is %v", c.now.Title, c.waived.Title, got)
		}
	}

	elsewhere := index
	elsewhere.File = "other.ts"
	if got := markWaived([]event.Finding{elsewhere, index, index}, []waiver{{Finding: index}}); got[0].Waived || !got[1].Waived || got[2].Waived {
		t.Errorf("one waiver must excuse one finding, in its own file: %+v", got)
	}
}
