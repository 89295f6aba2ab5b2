"""How inner loops are compiled: serial, vectorised, without the GIL, and kept on disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

# Without these promises a loop with `max` stays scalar. None of them changes a finite result.
_FINITE = {"nnan", "ninf", "nsz"}

# Loops index with this type: a signed index is checked for wrap-around, which stops vectorising.
index = cast(Callable[[Any], int], numba.uint64)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function whose arithmetic happens in the order written.

    numba's cache does not notice a change to a callee in another file, so a kernel calls only
    kernels of its own module. The operations of `lanes` are compiled into their callers: after
    changing one, delete `methods/__pycache__`.
    """
    return _compile(function, _FINITE)


def summing_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function whose sums may be regrouped and fused, so that they vectorise."""
    return _compile(function, _FINITE | {"reassoc", "contract"})


class _ForgivingCache(FunctionCache):
    """A damaged file or a full disk costs a compilation; with `cache=True` it fails for good."""

    def load_overload(self, sig: object, target_context: object) -> Any:
        try:
            return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        except Exception:  # unpickling can raise any
            with suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, sig: object, data: object) -> None:
        with suppress(Exception):  # it reads the index first
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


def _compile[Function: Callable[..., Any]](function: Function, freedoms: set[str]) -> Function:
    # A callee that is not inlined exists twice: by itself, and optimised again inside its caller's
    # cached code. Their sums may be grouped differently, so a first run would differ from the next.
    compiled: Any = numba.njit(
        nogil=True, fastmath=freedoms, error_model="numpy", forceinline="reassoc" in freedoms
    )(function)
    with suppress(RuntimeError):  # No folder is writable: every process compiles for itself.
        compiled._cache = _ForgivingCache(function)  # type: ignore[no-untyped-call]
    return cast(Function, compiled)


@contextmanager
def on_first_compilation(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once if a kernel has to be compiled inside the block."""
    pending = [notify]

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            while pending:
                pending.pop()()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
