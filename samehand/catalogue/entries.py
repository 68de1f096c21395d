"""A catalogue: what an archive's own spreadsheet says about its pages."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache

from samehand.catalogue.columns import FOLDERS, POSSIBLY_FILES, ROLES, bare_name, find_roles, is_known
from samehand.catalogue.dates import DateColumn
from samehand.catalogue.names import SCAN_SUFFIX, Located, PageNames
from samehand.catalogue.numbers import is_ambiguous, read_number
from samehand.catalogue.tables import Row, Table, column_key, read_table
from samehand.errors import InputError, UsageError
from samehand.writer_names import writer_key

# What cataloguers put when they do not know the hand. As a name, it would make one writer of all those pages.
NO_WRITER = {"unknown", "unidentified", "anonymous", "anon", "anon.", "n/a", "na", "none", "null", "?", "-", "–", "—"}
NO_WRITER |= {"inconnu", "anonyme", "unbekannt", "onbekend", "desconocido", "various", "unknown hand", "unknown scribe"}


@dataclass(frozen=True, slots=True)
class Entry:
    """What is known of one page."""

    fields: dict[str, str] = field(default_factory=dict)  # every filled column, by lower-case header
    writer: str | None = None
    collection: str | None = None
    shelfmark: str | None = None
    date_from: date | None = None
    date_to: date | None = None
    date: str | None = None  # as written

    def over(self, other: "Entry") -> "Entry":
        """This entry, with its gaps filled from a less particular one."""
        dated = self if self.date else other
        return Entry(
            {**other.fields, **self.fields},
            self.writer or other.writer,
            self.collection or other.collection,
            self.shelfmark or other.shelfmark,
            dated.date_from,
            dated.date_to,
            dated.date,
        )


@dataclass(frozen=True)
class Matching:
    entries: list[Entry | None]  # one for each page that was given
    unmatched: list[str]  # sentences for the user: rows that name no page,
    ambiguous: list[str]  # rows that name several, or contradict each other, and were not applied,
    doubts: list[str]  # and dates and numbers that could not be read, or may have been misread
    file_column: str = ""


@dataclass(frozen=True)
class Catalogue:
    path: str
    table: Table
    roles: dict[str, list[str]]  # for each role, its columns, best first

    def match(self, pages: Sequence[Located]) -> Matching:
        """Find each page's entry. Give all of an archive's pages at once, or an ambiguous name will not seem so.

        A row for a page adds to, and overrides, one for its PDF or folder.
        """
        names = PageNames(pages, os.path.dirname(os.path.abspath(self.path)))
        columns = self._file_columns(names)
        written = [text for row in self.table.rows for text in _dates_of(row.cells, self.roles)]
        dates = DateColumn(written, is_workbook=self.table.is_workbook)
        matching = Matching([None] * len(pages), [], [], [], min(columns))
        claims: dict[int, list[tuple[tuple[int, int], int, Entry]]] = defaultdict(list)
        spelling = self._usual_spellings()
        listed = self._names(columns, names)
        names.expect(name for own in listed for name in own)
        for row, own in zip(self.table.rows, listed, strict=True):
            where = f"{self.path}, line {row.line}"
            fields = {key: spelling.get((key, value), value) for key, value in row.cells.items() if key not in columns}
            entry, doubt = _entry(fields, self.roles, dates)
            if not own:
                matching.unmatched.append(f"{where}: the {min(columns)} column is empty.")
            found = self._pages_of(row, own, names, where, matching)
            for index, closeness in found.items():
                claims[index].append((closeness, row.line, entry))
            if found and doubt:
                outcome = "It is taken as written" if entry.date_from else "Searches by date will miss it"
                matching.doubts.append(f"{where}: {doubt}. {outcome}.")
        conflicts: dict[str, None] = {}
        for index, rows in claims.items():
            matching.entries[index] = self._combined(rows, dates, conflicts)
        matching.ambiguous.extend(conflicts)
        matching.doubts.extend(self._doubtful_numbers())
        return matching

    def _doubtful_numbers(self) -> list[str]:
        """One for each column that has any."""
        with_role = {key for keys in self.roles.values() for key in keys}
        doubtful = {
            key: f"{self.path}, line {row.line}: in a range, “{cell}” counts as {read_number(cell):g}. If the {key} "
            "column means otherwise, write its thousands with no separator and its decimals with a point."
            for row in reversed(self.table.rows)
            for key, cell in row.cells.items()
            if key not in with_role and is_ambiguous(cell)
        }
        return list(doubtful.values())

    def _usual_spellings(self) -> dict[tuple[str, str], str]:
        """SMITH and Smith are one, spelt the commoner way. MS A and MS a may be two, so sigla are left."""
        spelling = {}
        for key in (*self.roles["writer"], *self.roles["collection"], *self.roles["shelfmark"]):
            usual: dict[str, str] = {}
            for value, _ in Counter(row.cells[key] for row in self.table.rows).most_common():
                folded = re.sub(r"\w{3,}", lambda word: word[0].casefold(), " ".join(value.split()))
                spelling[key, value] = usual.setdefault(
                    writer_key(value, None) if key in self.roles["writer"] else folded, value
                )
        return spelling

    def _file_columns(self, names: PageNames) -> set[str]:
        """Of the columns that may hold file names, the first that names the most pages, with any that are headed like
        it ("file 2"). A folder is a last resort."""
        options = [key for key in self.roles["file"] if bare_name(key) not in FOLDERS] or self.roles["file"]

        def named(key: str) -> int:
            return sum(any(map(names.find, names.split(row.cells[key]))) for row in self.table.rows)

        best = max(options, key=named) if len(set(map(bare_name, options))) > 1 else options[0]
        return {key for key in options if bare_name(key) == bare_name(best)}

    def _names(self, columns: set[str], names: PageNames) -> list[list[str]]:
        """Each row's file names, under the row's folder if another column gives folders on disk, not cardboard ones."""
        listed = [
            [name for key, cell in row.cells.items() if key in columns for name in names.split(cell)]
            for row in self.table.rows
        ]
        for key in self.roles["file"]:
            folders = (
                [row.cells[key] for row in self.table.rows] if key not in columns and bare_name(key) in FOLDERS else []
            )
            if any(names.find(f"{folder}/") for folder in set(folders) if folder):
                pairs = zip(folders, listed, strict=True)
                return [[f"{folder}/{name}" for name in own or [""]] if folder else own for folder, own in pairs]
        return listed

    def _pages_of(
        self, row: Row, own: list[str], names: PageNames, where: str, matching: Matching
    ) -> dict[int, tuple[int, int]]:
        """The pages that a row names, each with how closely. Reports the names that do not resolve."""
        found: dict[int, tuple[int, int]] = {}
        part = next((row.cells[key] for key in self.roles["page"] if row.cells[key]), "")
        for name in own:
            targets = names.find(name)
            if any(target.sheet != targets[0].sheet for target in targets[1:]):
                examples = ", ".join(target.path for target in targets[:3]) + (", …" if len(targets) > 3 else "")
                matching.ambiguous.append(f"{where}: “{name}” fits {len(targets)} ({examples}). Give more of its path.")
            elif not targets:
                matching.unmatched.append(f"{where}: “{name}” matches no page.")
            elif chosen := {index: how for each in targets for index, how in names.pages_of(each, part).items()}:
                found.update(chosen)
            else:
                matching.unmatched.append(f"{where}: “{name}” has no page {part}.")
        return found

    def _combined(
        self, rows: list[tuple[tuple[int, int], int, Entry]], dates: DateColumn, conflicts: dict[str, None]
    ) -> Entry:
        """Lay rows over each other, closest last. What two equally close rows dispute is left out."""
        if len(rows) == 1:
            return rows[0][2]
        combined = Entry()
        for closeness in sorted({closeness for closeness, _, _ in rows}):
            equals = [(line, entry) for each, line, entry in rows if each == closeness]
            values: dict[str, set[str]] = defaultdict(set)
            for _, entry in equals:
                for key, value in entry.fields.items():
                    values[key].add(value)
            if disputed := [key for key in values if len(values[key]) > 1]:
                lines = ", ".join(str(line) for line, _ in equals[:5]) + (", …" if len(equals) > 5 else "")
                sentence = f"{self.path}, lines {lines}: they name the same page but differ in {', '.join(disputed)}"
                conflicts[f"{sentence}, which was left out."] = None
                agreed = {key: min(options) for key, options in values.items() if len(options) == 1}
                equals = [(0, _entry(agreed, self.roles, dates)[0])]
            for _, entry in equals:
                combined = entry.over(combined)
        return combined


def read_catalogue(
    path: str | os.PathLike[str],
    *,
    writer_column: str | None = None,
    columns: Mapping[str, str] | None = None,
    need_files: bool = True,
) -> Catalogue:
    """Read a CSV or xlsx file. `columns` gives the header for a role that has an unusual one: {"date": "Written"}.

    An empty header says that no column has the role.
    """
    chosen = {column_key(role.replace("_", " ").replace("-", " ")): name for role, name in (columns or {}).items()}
    if writer_column:
        chosen["writer"] = writer_column
    if unknown := chosen.keys() - set(ROLES):
        raise UsageError(f"a column cannot be the “{min(unknown)}”. It can be one of: {', '.join(ROLES)}.")
    table = read_table(path, expect=list(filter(None, chosen.values())), known=is_known)
    roles = find_roles(key for key in table.columns if key not in map(column_key, chosen.values()))
    if not any(row.cells[key] for key in roles["file"] for row in table.rows):
        roles["file"] += _holding_scans(table) or [key for key in table.columns if bare_name(key) in POSSIBLY_FILES]
    roles |= {role: [column_key(name)] if name else [] for role, name in chosen.items()}
    if need_files and not roles["file"]:
        raise InputError(
            f"{os.fspath(path)}: no column says which file a row describes. Head one “file”, or choose one with "
            f"--column file=HEADER. It has: {', '.join(table.columns)}."
        )
    return Catalogue(os.fspath(path), table, roles)


def _holding_scans(table: Table) -> list[str]:
    """The columns that mostly hold names of scans, whatever their headers: a better guess than a running number."""
    votes: Counter[str] = Counter()
    for row in table.rows:
        for key, cell in row.cells.items():
            votes[key] += 1 if SCAN_SUFFIX.search(cell.lower()) else -1
    return [key for key in table.columns if votes[key] > 0 and not SCAN_SUFFIX.search(key)]


def entry_from(metadata: Mapping[str, str]) -> Entry:
    """What a manifest's or METS file's own metadata says, read as a catalogue's row would be."""
    return _entry_from(tuple(metadata.items()))


@lru_cache(maxsize=16)  # the pages of a volume come together, and mostly share it
def _entry_from(metadata: tuple[tuple[str, str], ...]) -> Entry:
    fields = {column_key(label): value for label, value in metadata if value}
    roles = find_roles(fields)
    # In a library's description "hand" is the kind of script, and "writer" is often the author.
    roles["writer"] = [key for key in roles["writer"] if bare_name(key) == "scribe"]
    return _entry(fields, roles, DateColumn())[0]


def _entry(fields: dict[str, str], roles: dict[str, list[str]], dates: DateColumn) -> tuple[Entry, str]:
    """The entry, and what is wrong with its date if anything is."""
    writer, collection, shelfmark = (_first(fields, roles[role]) for role in ("writer", "collection", "shelfmark"))
    if writer and writer.casefold().strip("[]()") in NO_WRITER:
        writer = None
    written = _dates_of(fields, roles)
    readings = [dates.read(text) for text in written]
    days, doubt = max(
        readings, key=lambda reading: (bool(reading[0]), not reading[0] and bool(reading[1])), default=(None, "")
    )
    return Entry(fields, writer, collection, shelfmark, *(days or (None, None)), *written[:1]), doubt


def _first(fields: dict[str, str], columns: list[str]) -> str | None:
    return next((" ".join(fields[key].split()) for key in columns if key in fields), None)


def _dates_of(fields: dict[str, str], roles: dict[str, list[str]]) -> list[str]:
    """A row's dates as written, best first. AtoM lists a date for each event, of which the creation counts."""
    events = fields.get("eventtypes", "").lower().split("|")

    def created(text: str | None) -> str:
        each = (text or "").split("|")
        text = each[events.index("creation")] if "creation" in events and len(each) == len(events) else text
        return text if text and text != "NULL" else ""

    span = " to ".join(filter(None, (created(_first(fields, roles[role])) for role in ("date from", "date to"))))
    return list(filter(None, (*(created(fields.get(key)) for key in roles["date"]), span)))
