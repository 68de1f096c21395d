"""The one way inner loops are compiled."""

import logging
from collections.abc import Callable
from typing import TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use and keep the result on disk. Kernels release the GIL and do not check bounds."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


class _FirstRun(event.Listener):
    told = False

    def on_start(self, _: event.Event) -> None:
        if not self.told:
            self.told = True
            logging.getLogger(__name__).info("First run of this step: compiling. It takes up to half a minute.")

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _FirstRun())
