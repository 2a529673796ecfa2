"""The Numba options of every kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

# Without `forceinline`, a process that has just compiled a kernel calls the separately optimized code of its callees,
# while later processes call the cached kernel's own copies. Under `fastmath` the two round differently.
_OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy", "forceinline": True}


class _KernelCache(FunctionCache):
    """Loads machine code without first importing the whole compiler and SciPy, which takes a third of a second."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def jit_kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on its first call. Under `fastmath`, infinite and NaN arguments are undefined behaviour.

    Kernels that call each other must share a file, because Numba's cache does not detect changes across files.
    """
    kernel = njit(function, **_OPTIONS)
    with suppress(RuntimeError):  # no cache directory is writable, so each process compiles
        kernel._cache = _KernelCache(function)
    return kernel
