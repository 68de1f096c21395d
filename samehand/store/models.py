"""An archive's models, loaded once in each process."""

import io
from collections.abc import Callable
from dataclasses import replace
from threading import Condition
from typing import TypeVar
from zipfile import ZipFile

from cachetools import LRUCache, cached
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

from samehand.errors import ArchiveError
from samehand.handwriting.model import Model
from samehand.store.interface import Damaged, StaleModel, Store

Result = TypeVar("Result")

# The current and the next model of two archives.
MAX_LOADED = 4
# Each further attempt needs one more whole refit to have ended meanwhile.
MAX_ATTEMPTS = 4


@cached(LRUCache(MAX_LOADED), key=lambda store, model_id: model_id, condition=Condition())
def _stored_model(store: Store, model_id: str) -> Model:
    return read_model(store, model_id)


def read_model(store: Store, model_id: str) -> Model:
    """Under the id that the archive knows it by, however the release that stored it made ids."""
    data = store.model_bytes(model_id)
    try:
        # NumPy does not read an array to its checksum if the damage has made its shape smaller.
        if ZipFile(io.BytesIO(data)).testzip() is None:
            return replace(Model.from_bytes(data), id=model_id)
    except (ArchiveError, MemoryError):
        raise
    except Exception as error:  # on damaged input, the ZIP and NumPy readers raise every type
        raise Damaged(store.location, "the model") from error
    raise Damaged(store.location, "the model")


def load_model(store: Store, model_id: str | None = None) -> Model:
    """The current model, unless the next one is named."""
    return _stored_model(store, model_id) if model_id else under_current_model(store, lambda model: model)


def under_current_model(store: Store, work: Callable[[Model], Result]) -> Result:
    """Do the work, and do it again if a refit switches models half way."""
    retrying = Retrying(retry=retry_if_exception_type(StaleModel), stop=stop_after_attempt(MAX_ATTEMPTS), reraise=True)
    return retrying(lambda: work(load_model(store, store.model_id())))
