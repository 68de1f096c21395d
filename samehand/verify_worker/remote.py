"""Having the verification worker judge a search's pages. The query travels as its outlines, not as a scan."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from samehand.handwriting.description import Description
from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines
from samehand.queues.board import VERIFY
from samehand.queues.submitting import Batch, Job
from samehand.store.interface import Store
from samehand.verification.samples import Sample


def sample_to_json(sample: Sample) -> list[str]:
    return [b64encode(part.to_bytes()).decode() for part in (sample.outlines, sample.description)]


def sample_from_json(parts: list[str]) -> Sample:
    outlines, description = map(b64decode, parts)
    return Sample(Outlines.from_bytes(outlines), Description.from_bytes(description))


def judge_remotely(
    broker: str, task: str, store: Store, model: Model, samples: Sequence[Sample], ids: Sequence[str], **options: Any
) -> list[Any]:
    """`judge_hits` or `link_pages`, on a worker. Without an answer it raises, so no hit can pass for verified."""
    if not ids:
        return []
    arguments = {"model_id": model.id, "samples": list(map(sample_to_json, samples)), "ids": list(ids), **options}
    with closing(Job(broker, store.location)) as job:
        return list(job.run_one(task, VERIFY, Batch(arguments, len(ids))))
