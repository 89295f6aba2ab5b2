"""`benchmark methods`."""

from typing import Annotated

from typer import Argument


def methods(
    names: Annotated[
        list[str] | None, Argument(metavar="[METHOD]...", help="By default all.")
    ] = None,
) -> None:
    """List the methods with their parameters and published settings."""
    from benchmark.base.options import expand
    from benchmark.reporting.markup import as_text
    from benchmark.reporting.parameters import parameter_table
    from benchmark.settings.setting import find_method
    from methods.registry import METHODS

    chosen = [find_method(name) for name in expand(names or ["all"], METHODS)]
    print("\n".join(as_text(parameter_table(method)) for method in chosen), end="")
