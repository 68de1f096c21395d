"""An archive's models, loaded once in each process."""

from collections.abc import Callable
from threading import Lock
from typing import TypeVar

from samehand.handwriting.model import Model
from samehand.recent import Recent
from samehand.search.store import StaleModel, Store

Result = TypeVar("Result")

# The current and the next model of two archives.
MOST_LOADED = 4
# Each further attempt needs one more whole refit to have ended meanwhile.
ATTEMPTS = 4

loaded = Recent[Model](MOST_LOADED, lambda _: 1)
loading = Lock()


def load_model(store: Store, model_id: str | None = None) -> Model:
    """The current model, unless the next one is named."""
    if model_id is None:
        return under_current_model(store, lambda model: model)
    with loading:
        model = loaded.get(model_id) or Model.from_bytes(store.model_bytes(model_id))
        loaded.add(model_id, model)
    return model


def under_current_model(store: Store, work: Callable[[Model], Result]) -> Result:
    """Do the work, and do it again if a refit switches models half way."""
    for _ in range(ATTEMPTS - 1):
        try:
            return work(load_model(store, store.model_id()))
        except StaleModel:
            continue
    return work(load_model(store, store.model_id()))
