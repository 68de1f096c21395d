"""The one way inner loops are compiled.

The first run waits for this. Each NumPy function in a kernel, `np.zeros` included, is compiled too, for every type
that it is given: so what can be done before or after the loop is left to the caller.
"""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., object])

# No kernel is called through a C pointer, so none needs the wrapper for that.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first use and keep the result on disk. Kernels release the GIL and do not check bounds."""
    return cast(Function, numba.njit(cache=True, nogil=True, **OPTIONS)(function))


def subroutine(function: Function) -> Function:
    """For what only kernels call. It is compiled into them, and needs no entry from Python."""
    return cast(Function, register_jitable(**OPTIONS)(function))


def is_compiled(kernel: Any) -> bool:
    """Whether it has ever been. Numba itself decides whether what it kept on disk is still good."""
    return any(Path(kernel.stats.cache_path).glob(f"*.{kernel.__name__}-*.nbi"))


class _FirstRun(event.Listener):
    told = False

    def on_start(self, _: event.Event) -> None:
        if not self.told:
            self.told = True
            logging.getLogger(__name__).info("First run of this step: compiling. It takes up to half a minute.")

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _FirstRun())
