package store

import (
	"context"
	"database/sql"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

// IsPostgres reports whether address names a PostgreSQL database.
func IsPostgres(address string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(address), "://")
	return scheme == "postgres" || scheme == "postgresql"
}

// postgres serves any number of replicas, which meet only in its locks and notifications.
type postgres struct {
	config *pgx.ConnConfig
	stop   context.CancelFunc
}

const channel = "tares"

// Classes of advisory locks.
const (
	lockWriters = 0x74617201
	lockClaims  = 0x74617202
)

func (s *Store) openPostgres(ctx context.Context, address string) error {
	scheme, rest, _ := strings.Cut(address, "://")
	config, err := pgx.ParseConfig(strings.ToLower(scheme) + "://" + rest)
	if err != nil {
		return err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	pool := stdlib.OpenDB(*config)
	pool.SetMaxOpenConns(12)
	pool.SetMaxIdleConns(12)
	if err := pool.PingContext(ctx); err != nil {
		pool.Close()
		return fmt.Errorf("%w; check that PostgreSQL runs and that the database exists", err)
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	p := &postgres{config: config, stop: stop}
	s.db, s.read, s.write = p, pool, pool
	go p.listen(ctx, &s.changes)
	return nil
}

func (p *postgres) close() { p.stop() }

func (*postgres) migrator() (goose.Dialect, []goose.ProviderOption, *strings.Replacer, error) {
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300)) // replicas may start together
	words := strings.NewReplacer("{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "{name}", `TEXT COLLATE "C"`, "{clustered}", "")
	return goose.DialectPostgres, []goose.ProviderOption{goose.WithSessionLocker(locker)}, words, err
}

func (*postgres) insertEvents(ctx context.Context, tx *sql.Tx, rows []*eventRow) error {
	texts := func(field func(*eventRow) string) []string { return column(rows, field) }
	first := map[[2]string]*eventRow{}
	for _, r := range slices.Backward(rows) {
		first[[2]string{r.SessionID, r.ID}] = r
	}
	return each(ctx, tx, func(added *sql.Rows) error {
		var key [2]string
		var seq int64
		if err := added.Scan(&key[0], &key[1], &seq); err != nil {
			return err
		}
		first[key].seq = seq
		return nil
	}, `INSERT INTO events (`+eventColumns+`)
		SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[])
		ON CONFLICT DO NOTHING RETURNING session, id, seq`,
		texts(func(r *eventRow) string { return r.SessionID }), texts(func(r *eventRow) string { return r.ID }),
		column(rows, func(r *eventRow) int64 { return r.Time.UnixMicro() }),
		texts(func(r *eventRow) string { return r.Source }), texts(func(r *eventRow) string { return r.Type }),
		texts(func(r *eventRow) string { return r.labels }), texts(func(r *eventRow) string { return r.data }),
		texts(func(r *eventRow) string { return r.Sender }), texts(func(r *eventRow) string { return r.repo }))
}

func (*postgres) insertTags(ctx context.Context, tx *sql.Tx, table string, mayExist bool, columns ...any) error {
	var p params
	arrays := column(columns, func(values any) string {
		if _, isText := values.([]string); isText {
			return p.add(values) + "::text[]"
		}
		return p.add(values) + "::bigint[]"
	})
	query := `INSERT INTO ` + table + ` SELECT * FROM unnest(` + strings.Join(arrays, ", ") + `)`
	if mayExist {
		query += ` ON CONFLICT DO NOTHING`
	}
	return exec(ctx, tx, query, p...)
}

func lockKey(name string) int32 { return int32(crc32.ChecksumIEEE([]byte(name)) >> 1) }

// serialize takes its locks in one order, and from a bounded set, since PostgreSQL has room for only so many.
func (*postgres) serialize(ctx context.Context, tx *sql.Tx, names []string) error {
	keys := column(names, func(name string) int32 { return lockKey(name) % 1024 })
	slices.Sort(keys)
	return exec(ctx, tx, `SELECT pg_advisory_xact_lock($1, key) FROM unnest($2::int[]) AS key`, lockWriters, slices.Compact(keys))
}

func (*postgres) notify(ctx context.Context, tx *sql.Tx, topic Topic) error {
	return exec(ctx, tx, `SELECT pg_notify($1, $2)`, channel, string(topic))
}

// claim holds its lock on a connection of its own, so a replica that dies lets go at once.
func (p *postgres) claim(ctx context.Context, name string, work func() error) (claimed bool, err error) {
	conn, err := pgx.ConnectConfig(ctx, p.config)
	if err != nil {
		return false, err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	if err := conn.QueryRow(ctx, `SELECT pg_try_advisory_lock($1, $2)`, lockClaims, lockKey(name)).Scan(&claimed); err != nil || !claimed {
		return false, err
	}
	return true, work()
}

// listen passes on the notifications of all replicas, and reconnects until ctx ends.
func (p *postgres) listen(ctx context.Context, changes *signals) {
	for {
		if conn, err := pgx.ConnectConfig(ctx, p.config); err == nil {
			relay(ctx, conn, changes)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

func relay(ctx context.Context, conn *pgx.Conn, changes *signals) {
	defer conn.Close(context.WithoutCancel(ctx))
	if _, err := conn.Exec(ctx, "LISTEN "+channel); err != nil {
		return
	}
	for _, topic := range topics { // anything may have changed while nobody listened
		changes.raise(topic)
	}
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return
		}
		changes.raise(Topic(notification.Payload))
	}
}
