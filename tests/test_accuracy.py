"""On real pages, which are not part of the project. The limits leave room for a few queries."""

import pytest

from benchmarks.tasks import Task


@pytest.mark.parametrize(("name", "precision", "recall"), [("scribes", 98, 75), ("letters", 92, 45)])
def test_a_person_is_found_in_other_documents_and_grouped_with_nobody_else(shared, name, precision, recall):
    task = Task.of(name, across_documents=True)
    with task.ingested() as archive:
        ids = {query: archive.page(query)["id"] for query in task.queries}
        ranked = {query: archive.search(id_, top=200, verify=False)[0]["hits"] for query, id_ in ids.items()}
        groups = {record["source"]: record["group"] or record["id"] for record in archive.group()}
    ranking = task.ranking_figures({query: [hit["source"] for hit in hits] for query, hits in ranked.items()})
    grouped = task.hand_figures({query: [page for page in groups if groups[page] == groups[query]] for query in ids})
    assert ranking["top 1"] >= 93 and ranking["mAP"] >= precision
    assert grouped["precision"] >= 99 and grouped["recall"] >= recall
