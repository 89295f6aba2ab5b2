"""`benchmark methods`."""

from __future__ import annotations

from collections.abc import Sequence

from benchmark.base.options import expand


def methods(method: Sequence[str] = ("all",)) -> None:
    """List the methods with their parameters and published settings.

    Parameters
    ----------
    method
        Only these methods.
    """
    from benchmark.reporting.markup import as_text
    from benchmark.reporting.parameters import parameter_table
    from benchmark.settings.setting import find_method
    from methods.registry import METHODS

    chosen = [find_method(name) for name in expand(method, METHODS)]
    print("\n".join(as_text(parameter_table(found)) for found in chosen), end="")
