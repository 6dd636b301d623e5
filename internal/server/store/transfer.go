package store

import (
	"bufio"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/jsonl"
)

const exportFormat = 1

// exportLine is one line of an export, with one field set. What follows from
// events is left out, and so is every secret.
type exportLine struct {
	Format   int              `json:"tares_export,omitempty"`
	Event    *api.Event       `json:"event,omitempty"`
	Summary  *api.Summary     `json:"summary,omitempty"`
	Memory   *api.Memory      `json:"memory,omitempty"`
	Job      *Job             `json:"job,omitempty"`
	Command  *exportedCommand `json:"command,omitempty"`
	Settings *Settings        `json:"settings,omitempty"`
	End      bool             `json:"end,omitempty"`
}

// Export writes the whole record as it stands at one moment.
func (s *Store) Export(ctx context.Context, w io.Writer) error {
	options := &sql.TxOptions{ReadOnly: true}
	if s.Shared() {
		options.Isolation = sql.LevelRepeatableRead
	}
	tx, err := s.read.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it changed nothing
	buffered := bufio.NewWriterSize(w, 64<<10)
	out := json.NewEncoder(buffered)
	out.SetEscapeHTML(false)
	if err := out.Encode(exportLine{Format: exportFormat}); err != nil {
		return err
	}
	for _, part := range []struct {
		query string
		line  func(*sql.Rows) (exportLine, error)
	}{
		{selectEvents + `ORDER BY seq`, lineOf(scanEvent, func(r *eventRow) exportLine { return exportLine{Event: &r.Event} })},
		{`SELECT doc FROM crews ORDER BY id`, lineOf(scanDoc, boardLine)},
		{`SELECT crew, doc FROM commands WHERE done = 1 ORDER BY id`, commandLine},
		{`SELECT doc FROM summaries ORDER BY id`, lineOf(scanDoc, func(v *api.Summary) exportLine { return exportLine{Summary: v} })},
		{`SELECT doc FROM memories ORDER BY id`, lineOf(scanDoc, func(v *api.Memory) exportLine { return exportLine{Memory: v} })},
		{selectJobs + `ORDER BY summary`, lineOf(scanJob, func(v *Job) exportLine { return exportLine{Job: v} })},
		{`SELECT doc FROM settings WHERE name = 'settings'`, lineOf(scanDoc, func(v *Settings) exportLine { return exportLine{Settings: v} })},
	} {
		err := each(ctx, tx, func(rows *sql.Rows) error {
			line, err := part.line(rows)
			if err != nil {
				return err
			}
			return out.Encode(line)
		}, part.query)
		if err != nil {
			return err
		}
	}
	if err := out.Encode(exportLine{End: true}); err != nil {
		return err
	}
	return buffered.Flush()
}

// boardLine gives a crew's board back as the event that it came in.
func boardLine(crew *Crew) exportLine {
	return exportLine{Event: &api.Event{Sender: crew.Owner, Event: event.Event{
		Format: event.Format, ID: crew.ID, Time: cmp.Or(crew.Updated, time.Unix(0, 0).UTC()), Source: event.SourceCrew, Type: event.CrewBoard,
		Labels: map[string]string{event.LabelCrew: crew.ID}, Data: json.RawMessage(doc(crew.Board)),
	}}}
}

func commandLine(rows *sql.Rows) (exportLine, error) {
	var sent exportedCommand
	var encoded []byte
	if err := rows.Scan(&sent.Crew, &encoded); err != nil {
		return exportLine{}, err
	}
	return exportLine{Command: &sent}, json.Unmarshal(encoded, &sent.Command)
}

func lineOf[T any](scan func(*sql.Rows) (T, error), wrap func(*T) exportLine) func(*sql.Rows) (exportLine, error) {
	return func(rows *sql.Rows) (exportLine, error) {
		value, err := scan(rows)
		return wrap(&value), err
	}
}

// Import adds an export to the record. It keeps what the record has, so it is safe to repeat.
func (s *Store) Import(ctx context.Context, r io.Reader) (receipt api.Receipt, err error) {
	batch := Batch{store: s, Receipt: &receipt, imported: true}
	number, begun, ended := 0, false, false
	for raw, err := range jsonl.Lines(r, 2*api.MaxEvent) {
		if err != nil {
			return receipt, err
		}
		if number++; len(raw.Text) == 0 && !raw.TooLong {
			continue
		}
		var line exportLine
		switch damage := json.Unmarshal(raw.Text, &line); {
		case line.Format > exportFormat:
			return receipt, api.Errorf(http.StatusBadRequest, "a newer Tares wrote this export; install that version on the server")
		case !begun && line.Format == 0:
			return receipt, api.Errorf(http.StatusBadRequest, "this is not an export; make one with `tares export`")
		case damage != nil, line.Event == nil && !encodes(line), line.Job != nil && !encodes(line.Job.Due.UTC()):
			receipt.Refuse(fmt.Sprintf("line %d is damaged", number))
		case line.Event != nil:
			err = batch.Add(ctx, *line.Event)
		default:
			if err = batch.Flush(ctx); err == nil {
				err = s.importLine(ctx, line, &receipt)
			}
		}
		if begun, ended = true, line.End; err != nil {
			return receipt, err
		}
	}
	if err := batch.Flush(ctx); err != nil || ended {
		return receipt, err
	}
	return receipt, api.Errorf(http.StatusBadRequest, "the export is cut short after line %d; what it holds is stored, so run `tares export` again and import that", number)
}

func (s *Store) importLine(ctx context.Context, line exportLine, receipt *api.Receipt) error {
	return s.change(ctx, func(tx *sql.Tx) (err error) {
		var added bool
		switch {
		case line.Summary != nil:
			added, err = putSummary(ctx, tx, *line.Summary, "UPDATE SET state = excluded.state, doc = excluded.doc WHERE summaries.state = 'pending' AND summaries.doc <> excluded.doc")
		case line.Memory != nil:
			added, err = saveMemory(ctx, tx, *line.Memory, "NOTHING")
		case line.Command != nil:
			sent := line.Command.Command
			added, err = affect(ctx, tx, `INSERT INTO commands VALUES ($1, $2, $3, 1, $4) ON CONFLICT DO NOTHING`, sent.ID, line.Command.Crew, sent.Sent.UnixMicro(), doc(sent))
		case line.Job != nil:
			return schedule(ctx, tx, line.Job.Summary, line.Job.Due)
		case line.Settings != nil:
			// A retention must not come along and delete what this server already holds.
			return exec(ctx, tx, `INSERT INTO settings VALUES ('settings', $1) ON CONFLICT DO NOTHING`, doc(Settings{Model: line.Settings.Model}))
		default:
			return nil
		}
		receipt.Count(added)
		return err
	}, Pages, Memory)
}
