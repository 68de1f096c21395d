import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand.handwriting.graphemes.tokens import cosines, document_frequency, inverse_document_frequency

streams = st.lists(st.integers(0, 11), max_size=25)


@given(streams, st.lists(streams, min_size=1, max_size=6))
@settings(max_examples=80, deadline=None, derandomize=True)
def test_cosines_are_those_of_the_published_formula(query, pages):
    def weights(stream):
        idf = {token: math.log((1 + len(pages)) / (1 + sum(token in page for page in pages))) for token in stream}
        return {token: count * idf[token] for token, count in Counter(stream).items()}

    def cosine(a, b):
        norms = math.hypot(*a.values()) * math.hypot(*b.values())
        return sum(weight * b.get(token, 0) for token, weight in a.items()) / norms if norms else 0

    arrays = [np.array(page, np.uint16) for page in pages]
    idf = inverse_document_frequency(document_frequency(arrays, 12), len(pages))
    expected = [cosine(weights(query), weights(page)) for page in pages]
    assert cosines(np.array(query, np.uint16), arrays, idf) == pytest.approx(expected, abs=1e-12)
