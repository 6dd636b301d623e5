package board

import (
	"slices"
	"time"

	"tares/internal/event"
)

// Worked adds a span that has just ended to a ticket's timeline.
func (b *Board) Worked(ticket, work string, since time.Time) {
	b.addSpan(ticket, event.Span{Work: work, Start: since, End: b.Now})
}

// Began opens a span, unless that work has one open.
func (b *Board) Began(ticket, work string) {
	if b.openSpan(ticket, work) == nil {
		b.addSpan(ticket, event.Span{Work: work, Start: b.Now})
	}
}

func (b *Board) addSpan(ticket string, span event.Span) {
	if t := b.Ticket(ticket); t != nil {
		t.Spans = latest(append(t.Spans, span), 100)
	}
}

// Ended closes it.
func (b *Board) Ended(ticket, work string) {
	if span := b.openSpan(ticket, work); span != nil {
		span.End = b.Now
	}
}

func (b *Board) openSpan(ticket, work string) *event.Span {
	if t := b.Ticket(ticket); t != nil {
		if i := slices.IndexFunc(t.Spans, func(s event.Span) bool { return s.Work == work && s.End.IsZero() }); i >= 0 {
			return &t.Spans[i]
		}
	}
	return nil
}
