import io

import numpy as np
import pytest

from samehand.errors import ArchiveError
from samehand.generated import generate_page
from samehand.handwriting.description import Description
from samehand.handwriting.fitting import adapt_model
from samehand.handwriting.ink.tracing import trace_page
from samehand.handwriting.model import MODEL_FORMAT, Model


def described(grey):
    return (outlines := trace_page(grey)), Model.starter().describe(outlines)


@pytest.fixture(scope="module")
def three_clerks():
    return [described(generate_page(writer, sheet, lines=4)) for writer in (1, 2, 3) for sheet in range(25)]


@pytest.fixture(scope="module")
def adapted(three_clerks):
    return adapt_model(Model.starter(), three_clerks, len(three_clerks))


def test_adaptation_repeats_whatever_came_before(three_clerks, adapted):
    assert adapt_model(adapted, three_clerks, len(three_clerks)).id == adapted.id != Model.starter().id
    assert Model.from_bytes(adapted.to_bytes()).id == adapted.id


def test_adapting_to_a_few_prolific_writers_keeps_them_apart(three_clerks, adapted):
    archive = adapted.signatures(np.stack([description.pooled[0] for _, description in three_clerks]))
    query = adapted.signatures(described(generate_page(2, 99, lines=4))[1].pooled)[0]
    first, own, third = (archive @ query).reshape(3, -1)
    assert own.min() > max(first.max(), third.max())


def test_redoing_a_page_gives_what_describing_it_afresh_does(three_clerks, adapted):
    outlines, earlier = three_clerks[0]
    stored = Description.from_bytes(earlier.to_bytes())
    assert adapted.describe(outlines, earlier=stored).to_bytes() == adapted.describe(outlines).to_bytes()


def test_model_of_a_later_format_is_refused():
    np.savez(file := io.BytesIO(), format=MODEL_FORMAT + 1)
    with pytest.raises(ArchiveError, match="Upgrade"):
        Model.from_bytes(file.getvalue())


def test_pages_in_one_hand_are_not_split(three_clerks):
    assert {len(description.regions) for _, description in three_clerks} == {1}


def test_a_thin_sample_of_a_large_archive_gives_no_anchors(three_clerks, adapted):
    thin = adapt_model(Model.starter(), three_clerks, len(three_clerks), share=0.01)
    assert len(adapted.projection.anchors.reaches) == len(three_clerks)
    assert len(thin.projection.anchors.reaches) == 0
