from samehand.reports.dating import with_dating


def hit(first=None, last=None, **more):
    days = {"date_from": first and f"{first}-01-01", "date_to": first and f"{last or first}-12-31"}
    return {"verdict": "same", "duplicate": False, "via": [], "volume": "A", "collection": None} | days | more


def test_only_dated_pages_in_the_hand_count_and_the_basis_says_how_many():
    hits = [
        hit(1440, 1460, collection="Deeds"),
        hit(1471, collection="Deeds", volume="B", via=["a"]),
        hit(collection="Undated"),
        hit(1300, verdict="inconclusive"),
        hit(1900, duplicate=True),
    ]
    dating = with_dating({"hits": hits})["dating"]
    assert (dating["years"], dating["collections"]) == ([1440, 1471], {"Deeds": 2})
    for words in ("2 of the 3 pages", "2 volumes", "1 was reached", "at work by 1460 and still in 1471"):
        assert words in dating["basis"]
    assert with_dating({"hits": hits[2:]})["dating"]["years"] == []
    assert "dating" not in with_dating({"hits": hits[3:]})


def test_undated_page_is_dated_by_its_hand_and_the_terminal_lists_doubts(archive, samehand):
    undated, *dated = (page["id"] for page in archive.pages(where={"writer": "Generated writer 4"})["pages"])
    for id_, year in zip(dated, (1823, 1831), strict=True):
        archive.store.update({id_: {"date_from": f"{year}-01-01", "date_to": f"{year}-12-31", "collection": "Wills"}})

    def run(*arguments):
        return samehand(*arguments, "--archive", archive.location)

    assert "When and where: 1823-1831; Wills." in run("search", undated, "--whole-hand").out
    assert "dating" not in archive.search(undated, whole_hand=True, where="date=..1825")[0]
    assert "36 pages joined a group." in run("group").err
    assert "No page changed its group." in run("group").err
    group = archive.assign(archive.page(undated)["group"], undated)["group"]
    assert run("group", "--review", group, "--json").records[-1]["id"] == undated
    assert "accepted" in run("group", "--review", group).out and "0 suggested" in run("group", "--suggestions").out
