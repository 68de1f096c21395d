import random
import struct

import pytest

from samehand import ArchiveError
from samehand.generated import generate_page
from samehand.handwriting.description import Description
from samehand.handwriting.ink.tracing import trace_page
from samehand.handwriting.model import Model
from tests.sheets import damaged


@pytest.fixture(scope="module")
def data():
    return Model.starter().describe(trace_page(generate_page(1, 1, lines=1))).to_bytes()


def test_description_reads_back_with_or_without_its_checksum(data):
    assert Description.from_bytes(data).to_bytes() == Description.from_bytes(data[8:]).to_bytes() == data


def test_any_damage_is_refused(data):
    chance = random.Random(0)
    for bad in {damaged(data, chance) for _ in range(1000)}:
        with pytest.raises(ArchiveError, match="damaged"):
            Description.from_bytes(bad)


@pytest.mark.parametrize("length", [-1, -(2**31), 2**31 - 1])
def test_impossible_length_is_refused_where_no_checksum_shows_it(data, length):
    for at in range(16, 36, 4):
        with pytest.raises(ArchiveError, match="damaged"):
            Description.from_bytes(data[8:at] + struct.pack("<i", length) + data[at + 4 :])
