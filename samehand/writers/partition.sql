-- `stored` is JSON: the page's group, group name and `alone` as the archive has them.
CREATE TABLE pages (id TEXT PRIMARY KEY, hand TEXT NOT NULL, old_group TEXT, stored TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX pages_by_hand ON pages (hand, id);
-- A hand's key is the id of one of its pages.
CREATE TABLE hands (key TEXT PRIMARY KEY, size INTEGER NOT NULL, ties TEXT) WITHOUT ROWID;
-- Pages with one label are joined, in this order.
CREATE TABLE bonds (rank INTEGER, label TEXT, page TEXT, binding INTEGER, PRIMARY KEY (rank, label, page)) WITHOUT ROWID;
CREATE TABLE firsts (label TEXT PRIMARY KEY, page TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE groups (id TEXT PRIMARY KEY, hand TEXT UNIQUE) WITHOUT ROWID;

-- Pages whose hands have yet to look for their neighbours; and pairs of pages whose hands have yet to be judged.
CREATE TABLE fresh (page TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE leads (a TEXT NOT NULL, b TEXT NOT NULL, likeness REAL NOT NULL);
-- During a pass: the leads between hands, each way; the hands that are in no block yet; and what the jobs gave.
CREATE TABLE edges (a TEXT, b TEXT, likeness REAL NOT NULL, PRIMARY KEY (a, b)) WITHOUT ROWID;
CREATE TABLE waiting (hand TEXT PRIMARY KEY, fresh INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE results (block TEXT NOT NULL, result TEXT NOT NULL);

CREATE TABLE doubts (log10_lr REAL NOT NULL, a TEXT NOT NULL, b TEXT NOT NULL, reason TEXT);
