package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"tares/internal/api"
)

// querier is a database or a transaction.
type querier interface {
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	ExecContext(context.Context, string, ...any) (sql.Result, error)
}

// storable drops what PostgreSQL refuses in text, so that both databases hold and match the same.
func storable(s string) string {
	if s = strings.ReplaceAll(s, "\x00", ""); utf8.ValidString(s) { // far quicker than mending
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

func storableArgs(args []any) []any {
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			args[i] = storable(s)
		}
	}
	return args
}

func exec(ctx context.Context, q querier, query string, args ...any) error {
	_, err := affect(ctx, q, query, args...)
	return err
}

// affect reports whether a statement changed any row.
func affect(ctx context.Context, q querier, query string, args ...any) (bool, error) {
	result, err := q.ExecContext(ctx, query, storableArgs(args)...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

func each(ctx context.Context, q querier, visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := q.QueryContext(ctx, query, storableArgs(args)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// collect returns what scan makes of each row.
func collect[T any](ctx context.Context, q querier, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	all := []T{}
	err := each(ctx, q, func(rows *sql.Rows) error {
		value, err := scan(rows)
		all = append(all, value)
		return err
	}, query, args...)
	return all, err
}

func scanValue[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

func scanDoc[T any](rows *sql.Rows) (value T, err error) {
	var encoded sql.RawBytes
	if err = rows.Scan(&encoded); err == nil {
		err = json.Unmarshal(encoded, &value)
	}
	return value, err
}

// docs runs a query that selects one column of JSON.
func docs[T any](ctx context.Context, q querier, query string, args ...any) ([]T, error) {
	return collect(ctx, q, scanDoc[T], query, args...)
}

// oneDoc is docs for at most one row.
func oneDoc[T any](ctx context.Context, q querier, query string, args ...any) (value T, found bool, err error) {
	all, err := docs[T](ctx, q, query, args...)
	if err != nil || len(all) == 0 {
		return value, false, err
	}
	return all[0], true, nil
}

// encodes reports whether a value that was decoded can be encoded again. A time whose zone is out of range cannot.
func encodes(value any) bool {
	_, err := json.Marshal(value)
	return err == nil
}

// doc encodes a value that the store made, or of which encodes was asked.
func doc(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// column returns one field of each row.
func column[R, F any](rows []R, field func(R) F) []F {
	values := make([]F, len(rows))
	for i, row := range rows {
		values[i] = field(row)
	}
	return values
}

// params numbers the arguments of a query that is put together from parts.
type params []any

func (p *params) add(value any) string {
	*p = append(*p, value)
	return "$" + strconv.Itoa(len(*p))
}

func list[T any](p *params, values []T) string {
	return "(" + strings.Join(column(values, func(value T) string { return p.add(value) }), ", ") + ")"
}

// past is greater than all text that begins with prefix.
func past(prefix string) string { return prefix + "\U0010FFFF" }

// distinct returns the values that begin with prefix in an index's first
// column. It hops from each to the next instead of reading every row.
func distinct(ctx context.Context, q querier, table, column, prefix string) ([]string, error) {
	return collect(ctx, q, scanValue[string], fmt.Sprintf(`
		WITH RECURSIVE hop(value) AS (
			SELECT MIN(%[2]s) FROM %[1]s WHERE %[2]s >= $1
			UNION ALL SELECT (SELECT MIN(%[2]s) FROM %[1]s WHERE %[2]s > hop.value) FROM hop WHERE hop.value < $2
		) SELECT value FROM hop WHERE value < $2`, table, column), prefix, past(prefix))
}

// rarestFirst moves to the front the group of tags that has the fewest rows, which is
// the one to walk. Counting stops early, and among common groups the order stands.
func rarestFirst(ctx context.Context, q querier, table string, groups [][]string) error {
	if len(groups) < 2 {
		return nil
	}
	fewest := 500
	for i, group := range groups {
		var p params
		query := fmt.Sprintf(`SELECT COUNT(*) FROM (SELECT 1 FROM %s WHERE tag IN %s LIMIT %d) AS found`, table, list(&p, group), fewest)
		count, err := collect(ctx, q, scanValue[int], query, p...)
		if err != nil {
			return err
		}
		if count[0] < fewest {
			fewest, groups[0], groups[i] = count[0], group, groups[0]
		}
	}
	return nil
}

// position is a place in a list ordered by time and then by key.
type position[K int64 | string] struct {
	at  int64
	key K
}

func (p position[K]) String() string { return fmt.Sprintf("%d.%v", p.at, p.key) }

// parsePosition reads where a page ends. Without a cursor that is past everything.
func parsePosition[K int64 | string](cursor string) (p position[K], err error) {
	if cursor == "" {
		return position[K]{at: math.MaxInt64}, nil
	}
	at, key, _ := strings.Cut(cursor, ".")
	if p.at, err = strconv.ParseInt(at, 10, 64); err == nil {
		switch target := any(&p.key).(type) {
		case *string:
			*target = key
		case *int64:
			*target, err = strconv.ParseInt(key, 10, 64)
		}
	}
	if err != nil {
		return p, api.Errorf(http.StatusBadRequest, "%q is not where a page ended; leave it out to start from the newest", cursor)
	}
	return p, nil
}

// stretch is a range of an index: a table named t, and a condition on it.
type stretch func(*params) (from, where string)

// newest returns a page of the union of stretches, and where the next page
// begins. Each is read in its index's order and no further than the page can
// reach, so the time does not grow with the record.
func newest[K int64 | string](ctx context.Context, q querier, key string, stretches []stretch, paging api.Paging) (keys []K, next string, err error) {
	before, err := parsePosition[K](paging.Before)
	if err != nil {
		return nil, "", err
	}
	var best []position[K]
	size, floor := paging.Size(), int64(math.MinInt64)
	for _, s := range stretches {
		var p params
		from, where := s(&p)
		query := fmt.Sprintf(`SELECT t.at, t.%[1]s FROM %s WHERE %s AND (t.at, t.%[1]s) < (%[4]s, %s) AND t.at >= %s ORDER BY t.at DESC, t.%[1]s DESC LIMIT %[7]d`,
			key, from, where, p.add(before.at), p.add(before.key), p.add(floor), size+1)
		found, err := collect(ctx, q, func(rows *sql.Rows) (p position[K], err error) {
			err = rows.Scan(&p.at, &p.key)
			return p, err
		}, query, p...)
		if err != nil {
			return nil, "", err
		}
		best = append(best, found...)
		slices.SortFunc(best, func(a, b position[K]) int { return cmp.Or(cmp.Compare(b.at, a.at), cmp.Compare(b.key, a.key)) })
		if best = slices.Compact(best); len(best) > size {
			best, floor = best[:size+1], best[size].at
		}
	}
	if len(best) > size {
		best, next = best[:size], best[size-1].String()
	}
	return column(best, func(p position[K]) K { return p.key }), next, nil
}
