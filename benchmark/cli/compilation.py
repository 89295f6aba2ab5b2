"""The message that explains a slow first run."""

from contextlib import AbstractContextManager


def explaining_compilation() -> AbstractContextManager[None]:
    from benchmark.base.console import say
    from methods.compiled import on_first_compilation

    message = "Compiling the inner loops for this processor: some seconds, then they are cached."
    return on_first_compilation(lambda: say(message))
