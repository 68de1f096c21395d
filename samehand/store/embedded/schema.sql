-- A page that is written again gets a new key, so a key always means the same handwriting.
CREATE TABLE pages (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    source TEXT NOT NULL,
    page INTEGER NOT NULL,
    ink_key TEXT NOT NULL,
    status TEXT NOT NULL,
    ink_version TEXT,
    volume TEXT,
    named_writer TEXT,
    collection TEXT,
    years TEXT,
    "group" TEXT,
    writer_key TEXT
);
CREATE INDEX pages_in_order ON pages (source, page);

-- Apart from `pages`, so that counting does not read through transcriptions.
-- Each `checksum` is a CRC-32: SQLite does not notice a changed byte in a value. Outlines hold their own.
CREATE TABLE records (page INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE, data TEXT NOT NULL, checksum INTEGER);
CREATE TABLE outlines (page INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE, data BLOB NOT NULL);
CREATE TABLE thumbnails (page INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE, data BLOB NOT NULL);
CREATE TABLE terms (term TEXT NOT NULL, page INTEGER NOT NULL, PRIMARY KEY (term, page)) WITHOUT ROWID;

-- One for each model. `rows` is how much of its flat files is committed, and `files` has their lengths and checksums.
CREATE TABLE generations (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    model_id TEXT NOT NULL,
    role TEXT NOT NULL CHECK (role IN ('current', 'next', 'old')),
    rows INTEGER NOT NULL DEFAULT 0,
    pages INTEGER NOT NULL DEFAULT 0,
    files TEXT
);
CREATE TABLE models (
    generation INTEGER PRIMARY KEY REFERENCES generations ON DELETE CASCADE,
    data BLOB NOT NULL,
    checksum INTEGER
);
CREATE TABLE frequencies (
    generation INTEGER NOT NULL REFERENCES generations ON DELETE CASCADE,
    level TEXT NOT NULL,
    data BLOB NOT NULL,
    checksum INTEGER,
    PRIMARY KEY (generation, level)
);
-- Without the tokens, which are in the flat files at `first_row`. The checksum covers them too.
CREATE TABLE descriptions (
    generation INTEGER NOT NULL,
    page INTEGER NOT NULL,
    first_row INTEGER NOT NULL,
    data BLOB NOT NULL,
    checksum INTEGER,
    PRIMARY KEY (generation, page)
);
-- Pages that are gone, but whose rows stay in the flat files until the next refit.
CREATE TABLE dead (
    generation INTEGER NOT NULL REFERENCES generations ON DELETE CASCADE,
    page INTEGER NOT NULL,
    PRIMARY KEY (generation, page)
) WITHOUT ROWID;

CREATE TABLE state (name TEXT PRIMARY KEY, data BLOB NOT NULL, checksum INTEGER);
CREATE TABLE matches (
    a TEXT NOT NULL REFERENCES pages (id) ON DELETE CASCADE,
    b TEXT NOT NULL REFERENCES pages (id) ON DELETE CASCADE,
    score REAL NOT NULL,
    verdict TEXT NOT NULL,
    log10_lr REAL,
    model_id TEXT NOT NULL,
    PRIMARY KEY (a, b)
) WITHOUT ROWID;
CREATE INDEX matches_by_b ON matches (b);
