"""The one way inner loops are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use and keep the result on disk. Kernels release the GIL and do not check bounds."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
