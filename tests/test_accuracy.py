"""On real pages, which are not part of the project. The limits leave room for a few queries."""

from benchmarks.accuracy import task_figures
from benchmarks.tasks import Task


def test_four_scribes_of_one_book_are_told_apart_from_leaf_to_leaf(shared):
    task = Task.of("scribes", across_documents=True)
    with task.ingested() as archive:
        figures = task_figures(task, archive)
    assert figures["mAP"] >= 98 and figures["confirmed"] >= 90 and figures["false match"] == 0
    assert figures["whole hand, precision"] >= 99 and figures["groups, precision"] >= 99
    assert figures["groups, recall"] >= 75
    assert figures["pairs, false different"] <= 3 and figures["pairs with no archive, false different"] <= 3


def test_a_person_is_found_in_other_documents(shared):
    task = Task.of("letters", among=["ruled"], across_documents=True)
    with task.ingested() as archive:
        ids = {query: archive.page(query)["id"] for query in task.queries}
        ranked = {query: archive.search(id_, top=300, verify=False)[0]["hits"] for query, id_ in ids.items()}
        groups = {record["source"]: record["group"] or record["id"] for record in archive.group()}
    assert task.ranking_figures({query: [hit["source"] for hit in hits] for query, hits in ranked.items()})["mAP"] >= 94
    grouped = task.hand_figures({query: [page for page in groups if groups[page] == groups[query]] for query in ids})
    assert grouped["precision"] >= 99 and grouped["recall"] >= 60
