from collections import Counter

import pytest

from samehand import Archive, ArchiveError
from samehand.generated import generate_page
from samehand.handwriting.model import Model
from samehand.ingest import adapt, page_job
from samehand.search import searching


def add(archive, writers):
    archive.ingest([generate_page(writer, 7, lines=2) for writer in writers], adapt=False)


def test_ingest_adapts_and_adapting_again_changes_nothing(archive):
    model_id = archive.model.id
    assert (model_id != Model.starter().id, archive.status()["adapted_at"]) == (True, 36)
    assert archive.adapt() == {"model": model_id, "changed": False, "pages": 36, "fitted_on": 36}


def test_refit_is_due_when_the_archive_has_doubled_or_its_pages_are_others(archive):
    add(archive, range(20, 55))
    assert not adapt.is_due(archive.store)
    add(archive, [55])
    assert adapt.is_due(archive.store)
    archive.remove(where=["writer=generated writer 1"])
    assert not adapt.is_due(archive.store)
    archive.remove(text="generated")
    assert adapt.is_due(archive.store)


def test_pages_are_chosen_evenly_from_the_volumes(archive, monkeypatch):
    pages = list(archive.store.scan())
    archive.store.update({page.id: {"volume": f"short {at % 2}"} for at, page in enumerate(pages[:6])})
    monkeypatch.setattr(adapt, "MAX_FITTED_PAGES", 12)
    chosen = archive.store.pages(adapt.choose_pages(archive.store))
    assert sorted(Counter(page.volume for page in chosen.values()).values()) == [3, 3, 6]


def test_interrupted_refit_leaves_the_archive_as_it_was(archive, scans):
    def interrupt(stage, done, total):
        if done:
            raise KeyboardInterrupt

    add(archive, [20])
    before = archive.search(scans / "generated-001-01.jpg")
    with pytest.raises(KeyboardInterrupt):
        archive.adapt(progress=interrupt)
    assert archive.search(scans / "generated-001-01.jpg") == before
    assert archive.adapt()["model"] == archive.search(scans / "generated-001-01.jpg")[0]["model"] != before[0]["model"]


def test_second_coordinator_is_refused(archive):
    refused = pytest.raises(ArchiveError, match="another process")
    with archive.store.exclusive("refit"), Archive(archive.store.location) as other, refused:
        other.adapt()


def test_page_described_under_the_old_model_is_redone_before_it_is_stored(archive):
    add(archive, [20])
    page = next(archive.store.scan())

    def refit_before_the_write(at):
        if at == 1:
            assert archive.adapt()["changed"]

    archive.store.update({page.id: {"ink_key": ""}})
    page_job.index_pages(archive.store, [vars(page)], refit_before_the_write)
    stored = archive.store.descriptions(archive.model.id, [page.id])[page.id]
    assert stored.to_bytes() == archive.model.describe(archive.store.outlines([page.id])[page.id]).to_bytes()


def test_query_described_under_the_old_model_is_described_again(archive, scans, monkeypatch):
    add(archive, [20])
    rank, models = searching.rank, []

    def refit_then_rank(store, model, *arguments, **options):
        models.append(model.id)
        archive.adapt()
        return rank(store, model, *arguments, **options)

    monkeypatch.setattr(searching, "rank", refit_then_rank)
    (record,) = archive.search(scans / "generated-001-01.jpg")
    assert models[0] != models[1] == record["model"] == archive.model.id


def test_pages_are_chosen_the_same_a_few_at_a_time(archive, monkeypatch):
    monkeypatch.setattr(adapt, "MAX_FITTED_PAGES", 9)
    archive.store.update({id_: {"volume": f"volume {at**2 % 7}"} for at, id_ in enumerate(archive.store.ids())})
    at_once = adapt.choose_pages(archive.store)
    monkeypatch.setattr(adapt, "CHOICE_BATCH", 4)
    assert adapt.choose_pages(archive.store) == at_once and len(at_once) == 9
