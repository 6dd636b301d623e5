-- {name} is text that sorts by its bytes, and times are microseconds since 1970.
-- A doc column holds JSON; the columns beside it exist to be searched.

CREATE TABLE events (
  seq     {serial},
  session {name} NOT NULL,
  id      {name} NOT NULL,
  at      BIGINT NOT NULL,
  source  TEXT NOT NULL,
  type    {name} NOT NULL,
  labels  TEXT NOT NULL,
  data    TEXT NOT NULL,
  sender  TEXT NOT NULL,
  repo    TEXT NOT NULL,
  UNIQUE (session, id)
);
CREATE INDEX events_of_session ON events (session, at, seq);
CREATE INDEX events_of_type ON events (type, at, seq);

CREATE TABLE event_tags (
  tag  {name} NOT NULL,
  type {name} NOT NULL,
  at   BIGINT NOT NULL,
  seq  BIGINT NOT NULL,
  PRIMARY KEY (tag, type, at, seq)
) {clustered};

CREATE TABLE sessions (
  id      {name} PRIMARY KEY,
  updated BIGINT NOT NULL,
  doc     TEXT NOT NULL
);
CREATE INDEX sessions_by_age ON sessions (updated);

CREATE TABLE session_tags (
  tag     {name} NOT NULL,
  at      BIGINT NOT NULL,
  session {name} NOT NULL,
  PRIMARY KEY (tag, at, session)
) {clustered};

CREATE TABLE tallies (
  scope  {name} NOT NULL,
  day    {name} NOT NULL,
  name   {name} NOT NULL,
  amount BIGINT NOT NULL,
  PRIMARY KEY (scope, day, name)
) {clustered};

CREATE TABLE summaries (
  id       {name} PRIMARY KEY,
  crew     {name} NOT NULL,
  at       BIGINT NOT NULL,
  state    {name} NOT NULL,
  doc      TEXT NOT NULL
);
CREATE INDEX summaries_of_crew ON summaries (crew, at);

CREATE TABLE jobs (
  summary  {name} PRIMARY KEY,
  due      BIGINT NOT NULL,
  attempts BIGINT NOT NULL,
  version  BIGINT NOT NULL
);
CREATE INDEX jobs_by_due ON jobs (due);

CREATE TABLE memories (
  id      {name} PRIMARY KEY,
  at      BIGINT NOT NULL,
  state   {name} NOT NULL,
  summary {name} NOT NULL,
  remote  {name} NOT NULL,
  root    {name} NOT NULL,
  doc     TEXT NOT NULL
);
CREATE INDEX memories_by_age ON memories (at, id);
CREATE INDEX memories_of_state ON memories (state, at, id);
CREATE INDEX memories_of_summary ON memories (summary, at, id);

CREATE TABLE access_keys (
  id   {name} PRIMARY KEY,
  hash {name} NOT NULL UNIQUE,
  at   BIGINT NOT NULL,
  doc  TEXT NOT NULL
);

CREATE TABLE passes (
  hash    {name} PRIMARY KEY,
  kind    TEXT NOT NULL,
  key_id  {name} NOT NULL,
  expires BIGINT NOT NULL
);

CREATE TABLE settings (
  name {name} PRIMARY KEY,
  doc  TEXT NOT NULL
);

CREATE TABLE crews (
  id    {name} PRIMARY KEY,
  owner TEXT NOT NULL,
  at    BIGINT NOT NULL,
  heard BIGINT NOT NULL,
  doc   TEXT NOT NULL
);

CREATE TABLE tickets (
  crew  {name} NOT NULL,
  id    {name} NOT NULL,
  at    BIGINT NOT NULL,
  brief TEXT NOT NULL,
  doc   TEXT NOT NULL,
  PRIMARY KEY (crew, id)
);
CREATE INDEX tickets_by_age ON tickets (crew, at);

CREATE TABLE commands (
  id   {name} PRIMARY KEY,
  crew {name} NOT NULL,
  at   BIGINT NOT NULL,
  done BIGINT NOT NULL,
  doc  TEXT NOT NULL
);
CREATE INDEX commands_of_crew ON commands (crew, at);
