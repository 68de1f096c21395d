import csv
import io
import tracemalloc
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand.catalogue.entries import entry_from, read_catalogue
from samehand.catalogue.tables import read_table
from samehand.errors import InputError, UsageError
from samehand.sources.reading import PageSource

EXAMPLES = Path(__file__).parents[3] / "shared" / "formats" / "catalogues"
needs_examples = pytest.mark.skipif(not EXAMPLES.is_dir(), reason=f"the example files are not in {EXAMPLES}")

ROWS = [
    ["file", "writer", "date", "note"],
    ["1.jpg", "Søren", "1823", "torn; mended, twice"],
    ["2.jpg", "Núñez", "c. 1450", ""],
    ["3.jpg", "Søren", "1790-1795", 'signed "S"'],
    ["4.jpg", "Smith", "12 March 1823", "two\nlines"],
    ["5.jpg", "Núñez", "", ""],
    ["6.jpg", "Smith", "1801", ""],
]


def saved(rows, separator=",", encoding="utf-8", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **options).writerows(rows)
    return text.getvalue().encode(encoding)


def workbook(*sheets, merged=()):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merged_cells.add(cells)
    book.save(file)
    return file.getvalue()


def pages(*sources):
    """`book.pdf#3` is page 3."""
    parts = (source.partition("#") for source in sources)
    return [PageSource(source, int(page or 1), "", "") for source, _, page in parts]


@pytest.fixture
def catalogue(tmp_path):
    def write(data):
        (tmp_path / "list.csv").write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / "list.csv"

    return write


def writers(matching):
    return [entry and entry.writer for entry in matching.entries]


WAYS = {
    "windows-1252": saved(ROWS, ";", "cp1252"),
    "windows-1252 with commas": saved(ROWS, ",", "cp1252"),
    "utf-8 with a mark": saved(ROWS, ",", "utf-8-sig"),
    "excel's unicode text": saved(ROWS, "\t", "utf-16"),
    "bars": saved(ROWS, "|"),
    "old mac line ends": saved(ROWS, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "excel's hint": b"sep=;\r\n" + saved(ROWS, ";"),
    "title rows": saved([["Letters, box 2, by file"], [], ["Date", "1999"], *ROWS], ";"),
    "empty rows and columns": saved([["", *cells, ""] for row in ROWS for cells in ([""] * 4, row)]),
    "headers in any case": saved([[" FILE", "Writer ", "DATE", "Note"], *ROWS[1:]]),
    "two tables joined": saved([*ROWS[:3], ROWS[0], *ROWS[3:]]),
    "workbook with notes first": workbook([["Read me"], ["first"]], [["Letters"], [], *ROWS]),
}


@pytest.mark.parametrize("way", WAYS)
def test_table_reads_the_same_however_it_was_saved(way, catalogue):
    table = read_catalogue(catalogue(WAYS[way])).table
    assert [table.columns, *([row.cells[key] for key in table.columns] for row in table.rows)] == ROWS


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", "Müller François García"),
        ("cp1252", "Weiß Weiß Smith"),
        ("cp1250", "Dvořák Nováček Novák"),
        ("cp1251", "Иванов Петров Сидоров"),
        ("mac-roman", "Søren Núñez Müller"),
    ],
)
def test_six_rows_keep_their_accents(encoding, names, catalogue):
    rows = [[f"scan{n}.jpg", name, f"18{n}3"] for n, name in enumerate(names.split() * 2)]
    table = read_table(catalogue(saved([["file", "writer", "date"], *rows], ";", encoding)))
    assert [row.cells["writer"] for row in table.rows] == names.split() * 2


def test_guessed_encoding_is_reported_with_a_word_to_check_it_by(catalogue, caplog):
    for encoding in ("utf-8", "utf-16"):
        read_table(catalogue(saved(ROWS, ";", encoding)))
    assert not caplog.text
    read_table(catalogue(saved(ROWS, ";", "cp1252")))
    assert "read as Windows-1252, with “Søren”" in caplog.text


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.lists(st.text('ab é,;|\t"\n1', max_size=6).map(lambda text: f"x{text}x"), min_size=2, max_size=2)),
    st.sampled_from(",;\t|"),
)
def test_any_cells_read_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "pairs.csv"
    path.write_bytes(saved([["A", "B"], *rows], separator))
    assert [list(row.cells.values()) for row in read_table(path, expect=("a", "b")).rows] == rows


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        ("file,writer\n1.jpg,Smith, John\n2.jpg,Ann", "line 2 has 3 cells"),
        ('file,writer\n1.jpg,"Smith\n2.jpg,Ann\n', "line 2 opens a quote"),
        ("writer,date\nAnn,1823", "no column says which file"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "old Excel"),
        (b"\x89PNG\r\n\x1a\n" + bytes(99), "not a table"),
        (workbook(ROWS)[:999], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_table_is_named_with_its_cause(data, cause, catalogue):
    with pytest.raises(InputError, match=f"list.csv: .*{cause}"):
        read_catalogue(catalogue(data))


def test_workbook_numbers_and_dates_are_read_as_shown(catalogue):
    path = catalogue(workbook([["File", "Date"], [7, datetime(1923, 3, 12)], ["b", 1823.0]]))
    first, second = read_catalogue(path).match(pages("/s/0007.tif", "/s/b.tif")).entries
    assert (first.date_from, second.date_to) == (date(1923, 3, 12), date(1823, 12, 31))


def test_cell_merged_downwards_holds_for_each_row_and_a_merged_title_for_none(catalogue):
    rows = [["Date"], ["File", "Scribe", "Date"], [1, "Holm", 1823], [2], [3], [4, "Berg"], [5]]
    path = catalogue(workbook(rows, merged=["A1:C1", "B3:B5", "C3:C4", "B6:XFD1048576"]))
    matching = read_catalogue(path).match(pages(*(f"/{n}.jpg" for n in range(1, 6))))
    assert writers(matching) == ["Holm"] * 3 + ["Berg"] * 2
    assert [entry.date for entry in matching.entries] == ["1823", "1823", None, None, None]


@pytest.mark.parametrize("is_workbook", [True, False])
def test_stray_cell_far_to_the_right_costs_no_memory(is_workbook, catalogue):
    rows = [[f"{n}.jpg"] for n in range(300)]
    wide = workbook([{"A": "file", "XFD": "x"}, *rows]) if is_workbook else saved([["file", *["x"] * 4000], *rows])
    read_table(catalogue(workbook(ROWS) if is_workbook else saved(ROWS)))  # loads the libraries
    tracemalloc.start()
    table = read_table(catalogue(wide))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(table.rows) == 300 and peak < 10 << 20


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    st.sampled_from(sorted(WAYS)),
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 9), st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b";"]))
    ),
)
def test_any_damage_gives_entries_or_an_input_error(tmp_path_factory, way, damage):
    data, path = bytearray(WAYS[way]), tmp_path_factory.getbasetemp() / "damaged.csv"
    for place, length, other in damage:
        start = int(place * len(data))
        data[start : start + length] = other
    path.write_bytes(data)
    try:
        assert len(read_catalogue(path).match(pages("/1.jpg", "/2.jpg")).entries) == 2
    except InputError as error:
        assert str(error).startswith(f"{path}: ")


TROPY = "https://tropy.org/v1/tropy#"
EXPORTS = {
    "atom": "identifier,digitalObjectPath,eventDates,eventTypes,eventStartDates,eventEndDates,scribe\n"
    "2,/up/b/1.jpg,NULL,Creation,1823-00-00,1823-12-31,NULL\n3,/up/b/2.jpg,1823,Creation,,,\n"
    "1,/up/b/à 3.jpg,1830|1795,Accumulation|Creation,,,",
    "tropy": f"http://purl.org/dc/elements/1.1/date,{TROPY}path,{TROPY}note,{TROPY}path\n"
    "1823,C:\\b\\1.jpg,,C:\\b\\2.jpg\n1795,C:\\b\\à 3.jpg",
    "omeka": 'Dublin Core:Date,file\n1823,"file:///C:/b/1.jpg,https://x.example/2.jpg?v=1"\n1795,%C3%A0%203.jpg',
    "repeated header": "date,file,file\n1823,1.jpg,2.jpg\n1795,à 3.jpg,",
    "numbered headers": "date,Image 1,Image 2\n1823,1,2\n1795,,à 3",
    "unfamiliar header": "identifier,date,Afbeelding\n2,1823,1.jpg;2.jpg\n1,1795,à 3.jpg",
    "windows": 'file,date\n"""D:\\b\\1.jpg""",1823\n\\\\nas\\b\\2.JPG,1823\n\u202a.\\b\\à 3.jpg,1795',
    "list of paths": "file,date\nD:\\b\\1.jpg; D:\\b\\2.jpg,1823\nà 3,1795",
}


@pytest.mark.parametrize("export", EXPORTS)
def test_each_row_of_an_export_lands_on_its_pages(export, catalogue):
    matching = read_catalogue(catalogue(EXPORTS[export])).match(pages("/d/b/1.jpg", "/d/b/2.jpg", "/d/b/à 3.jpg"))
    years = [(entry.date_from.year, entry.date_to.year, entry.writer) for entry in matching.entries]
    assert years == [(1823, 1823, None), (1823, 1823, None), (1795, 1795, None)]
    assert matching.unmatched + matching.ambiguous + matching.doubts == []


def test_stem_names_a_master_and_its_derivative_but_not_two_boxes(catalogue):
    scans = ["/a/1.tif", "/a/1.jpg", "/masters/a/2.tif", "/access/a/2.jpg", "/a/3.tif", "/b/3.jpg", "/4.pdf", "/4.jpg"]
    matching = read_catalogue(catalogue("file,writer\n1,A\n2,B\n3,C\n4,D")).match(pages(*scans))
    assert (writers(matching), len(matching.ambiguous)) == ([*"AABB", None, None, None, None], 2)


def test_number_that_reads_two_ways_is_reported_once_for_its_column(catalogue):
    [doubt] = read_catalogue(catalogue("file;price\n1;1 200\n2;1.200\n3;2.500")).match(pages("/1.jpg")).doubts
    assert "line 3" in doubt and "counts as 1.2" in doubt


def test_only_a_column_for_the_hand_names_the_writer(catalogue):
    path = catalogue("File Name,Author,dc:creator,Notary,Clerk\n1.jpg,A,B,C,D")
    assert writers(read_catalogue(path).match(pages("/1.jpg"))) == [None]
    assert writers(read_catalogue(path, writer_column="CLERK").match(pages("/1.jpg"))) == ["D"]
    with pytest.raises(InputError, match=r"no column named copyist.*notary"):
        read_catalogue(path, writer_column="copyist")
    for header in ("Writer", "scribe", "HAND"):
        path = catalogue(f"file,{header}\n1.jpg,Ann  Lee\n2.jpg,Unknown")
        assert writers(read_catalogue(path).match(pages("/1.jpg", "/2.jpg"))) == ["Ann Lee", None]


def test_name_in_another_case_is_one_writer_but_a_siglum_is_not(catalogue):
    path = catalogue("file,writer\n1,ANN\xa0LEE\0\n2,Ann Lee\n3,Ann Lee\n4,Hand A\n5,hand a")
    found = writers(read_catalogue(path).match(pages(*(f"/{n}.jpg" for n in range(1, 6)))))
    assert found == ["Ann Lee"] * 3 + ["Hand A", "hand a"]


def test_usual_and_chosen_headers_play_their_parts(catalogue):
    path = catalogue("dc.identifier;Dublin Core:Date;dcterms:isPartOf;Call Number;Box\n1;c. 1450;Wills;MS 3;9")
    [entry] = read_catalogue(path).match(pages("/s/1.jpg")).entries
    assert (entry.date, entry.date_to.year, entry.collection, entry.shelfmark) == ("c. 1450", 1460, "Wills", "MS 3")
    assert entry.fields["box"] == "9"
    path = catalogue("Bild,Kasten,date_from,date_to\n1,9,1790,1795")
    [entry] = read_catalogue(path, columns={"file": "bild", "Shelfmark": "Kasten"}).match(pages("/s/1.jpg")).entries
    assert (entry.shelfmark, entry.date_from.year, entry.date_to.year) == ("9", 1790, 1795)
    with pytest.raises(UsageError, match="colour"):
        read_catalogue(path, columns={"colour": "Kasten"})


@pytest.mark.parametrize(
    "name",
    [
        *(
            "/data/Box 2/Mu\u0308ller.jpg",
            "Box 2/Müller.jpg",
            r".\box 2\MÜLLER.JPG",
            "Müller.jpg",
            "Müller",
            "Müller.tif",
        ),
        *(
            r"D:\Scans\Box 2\Müller.tif",
            "https://example.org/M%C3%BCller.jpg",
            "old/Box 2/Müller.jpg",
            "Box 2",
            "Box 2/",
        ),
    ],
)
def test_row_finds_its_page_by_path_name_stem_or_folder(name, catalogue):
    matching = read_catalogue(catalogue(f"file,writer\n{name},Ann")).match(
        pages("/data/Box 1/other.jpg", "/data/Box 2/Mu\u0308ller.jpg")
    )
    assert (writers(matching), matching.unmatched, matching.ambiguous) == ([None, "Ann"], [], [])


def test_rows_that_fit_nothing_or_too_much_are_reported_and_not_applied(catalogue):
    path = catalogue("file,writer\n1.jpg,A\na/2.jpg,B\n3.jpg,C\n,D\nc/1.jpg,E\n/d/b/2.jpg,F")
    matching = read_catalogue(path).match(pages("/d/a/1.jpg", "/d/a/2.jpg", "/d/b/1.jpg"))
    assert writers(matching) == [None, "B", None]
    assert matching.ambiguous == [f"{path}, line 2: “1.jpg” fits 2 (/d/a/1.jpg, /d/b/1.jpg). Give more of its path."]
    assert [sentence.split(": ")[0][-1] for sentence in matching.unmatched] == ["4", "5", "6", "7"]


def test_rows_for_a_box_that_is_not_ingested_do_not_land_on_another(catalogue):
    path = catalogue("file,writer\nD:/a/img/1.jpg,A\nD:/b/img/1.jpg,B\nD:/c/1.jpg,C")
    matching = read_catalogue(path).match(pages("/d/a/img/1.jpg"))
    assert (writers(matching), len(matching.unmatched), matching.ambiguous) == (["A"], 2, [])


def test_folder_column_completes_the_file_name_unless_it_is_cardboard(catalogue):
    scans = pages("/d/a/1.jpg", "/d/b/1.jpg", "/d/b/2.jpg")
    assert writers(read_catalogue(catalogue("folder,file,writer\na,1,A\nb,1,B\nb,,C")).match(scans)) == ["A", "B", "C"]
    assert writers(read_catalogue(catalogue("folder,file,writer\nFolder 3,2,A")).match(scans)) == [None, None, "A"]


def test_page_count_and_row_number_select_nothing(catalogue):
    path = catalogue("identifier,file,pages,writer\n1,book.pdf,2,A\n2,gone.pdf,9,B")
    assert writers(read_catalogue(path).match(pages("/book.pdf#1", "/book.pdf#2", "/1.jpg", "/2.jpg"))) == [
        *"AA",
        None,
        None,
    ]


def test_library_metadata_names_a_writer_only_as_scribe():
    assert entry_from({"Hand": "Gothic textualis", "Writer": "Chaucer"}).writer is None
    assert entry_from({"Scribe": "Adam Pinkhurst"}).writer == "Adam Pinkhurst"


def test_name_beside_the_catalogue_is_not_ambiguous(catalogue, tmp_path):
    scans = pages(f"{tmp_path}/e\u0301.jpg", "/elsewhere/e\u0301.jpg")
    matching = read_catalogue(catalogue("file,writer\n\u00e9.jpg,A")).match(scans)
    assert writers(matching) == ["A", None]


def test_closer_rows_add_to_and_override_those_for_a_pdf_or_folder(catalogue):
    path = catalogue("file,page,writer,collection\nbook.pdf,3,C,\nbook.pdf,2-3,B,\nbook,,A,\nbox,,,Wills\n1.jpg,77,D,")
    matching = read_catalogue(path).match(pages(*(f"/box/book.pdf#{n}" for n in (1, 2, 3)), "/box/1.jpg", "/box/2.jpg"))
    assert writers(matching) == ["A", "B", "C", "D", None]
    assert {entry.collection for entry in matching.entries} == {"Wills"}


def test_rows_that_disagree_give_only_what_they_agree_on(catalogue):
    matching = read_catalogue(catalogue("file,writer,date\n1.jpg,A,1823\n1.jpg,B,1823")).match(pages("/1.jpg"))
    assert (matching.entries[0].writer, matching.entries[0].date) == (None, "1823")
    assert "lines 2, 3" in matching.ambiguous[0]


def test_cell_may_list_files_or_hold_a_comma(catalogue):
    path = catalogue('file,writer\n"1,2.jpg",A\n"1.jpg, 2.jpg",B')
    assert writers(read_catalogue(path).match(pages("/1,2.jpg", "/1.jpg", "/2.jpg"))) == ["A", "B", "B"]


def test_page_of_a_mets_is_found_by_its_image_or_its_folio(catalogue):
    leaves = [PageSource("/b/mets.xml", n, "", "", label=f"{n}r", image=f"/b/MAX/p{n}.tif") for n in (1, 2, 3)]
    path = catalogue("file,page,writer\np1,,A\nb/mets.xml,2r,B\nb,,C")
    assert writers(read_catalogue(path).match(leaves)) == ["A", "B", "C"]


def test_unreadable_date_is_kept_as_text_and_reported(catalogue):
    path = catalogue("file,date\n1,01/02/1823\n2,n.d.\n3,Michaelmas")
    matching = read_catalogue(path).match(pages("/1.jpg", "/2.jpg", "/3.jpg"))
    assert [(entry.date, entry.date_from) for entry in matching.entries][2] == ("Michaelmas", None)
    assert ["line 2" in matching.doubts[0], "line 4" in matching.doubts[1], len(matching.doubts)] == [True, True, 2]


@needs_examples
@pytest.mark.parametrize(
    ("name", "rows", "columns", "value"),
    [
        ("omeka-classic-dublin-core.csv", 3, 5, "book, classic, New England"),
        ("omeka-s-dcterms.csv", 10, 8, "Pride and Prejudice"),
        ("semicolon-not-utf8.csv", 2047, 17, "Münster"),
        ("semicolon-not-utf8.csv", 2047, 17, "Linköping"),
        ("semicolon-per-image.csv", 2000, 4, "IRHT_P_005431.tif"),
        ("ruskin-omeka.xlsx", 105, 68, "oai:utklib:ruskin_204"),
    ],
)
def test_example_has_its_rows_and_columns(name, rows, columns, value):
    table = read_table(EXAMPLES / name)
    assert (len(table.rows), len(table.columns)) == (rows, columns)
    assert any(value in row.cells.values() for row in table.rows)


@needs_examples
@pytest.mark.parametrize(
    ("name", "columns", "scan", "field", "year"),
    [
        ("omeka-classic-dublin-core.csv", None, "Walden_Thoreau.jpg", "Walden", None),
        ("semicolon-per-image.csv", None, "IRHT_P_005431.jpg", "Task_1_3", None),
        ("semicolon-not-utf8.csv", {"file": "Index"}, "BN10529.jpg", "Paris", 1400),
        ("ruskin-omeka.xlsx", None, "0012_000173_000205_0001.tif", "View of Ruskin, Tennessee", 1909),
    ],
)
def test_example_describes_a_scan(name, columns, scan, field, year):
    [entry] = read_catalogue(EXAMPLES / name, columns=columns).match(pages(f"/scans/{scan}")).entries
    assert field in entry.fields.values()
    assert (entry.writer, entry.date_from and entry.date_from.year) == (None, year)


@needs_examples
def test_example_that_is_no_catalogue_of_files_says_so():
    with pytest.raises(InputError, match="not a table"):
        read_catalogue(EXAMPLES / "ead-2002.xml")
    with pytest.raises(InputError, match="--column file="):
        read_catalogue(EXAMPLES / "semicolon-not-utf8.csv")
