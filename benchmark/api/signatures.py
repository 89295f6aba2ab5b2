"""What the functions that are also commands share: described options and checked keywords."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps

from benchmark.base.docstrings import parameter_entries
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.options import Options

SHARED_ENTRIES = parameter_entries(Options.__doc__) | {
    "progress": "progress : bool\n    Show messages and progress bars on standard error.",
    "parameters": "**parameters\n    Parameters of the method; METHOD.NAME is for one of several.",
}


def public[**Keywords, Result, Returned](
    convert: Callable[[Result], Returned],
) -> Callable[[Callable[Keywords, Result]], Callable[Keywords, Returned]]:
    """Make a command's function public: complete its docstring, and refuse unused keywords.

    Python users get `convert(result)`. The command line calls `__wrapped__` and prints the result
    itself, which spares it the import of pandas.
    """

    def decorate(function: Callable[Keywords, Result]) -> Callable[Keywords, Returned]:
        signature = inspect.signature(function)
        names = signature.parameters

        @wraps(function)
        def checked(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Returned:
            for keyword in keywords.keys() - names:
                if keyword in (field.name for field in fields(Options)):
                    raise BenchmarkError(
                        f"benchmark.{function.__name__} does not use {keyword}. Leave it out."
                    )
                if "parameters" not in names:
                    require_known(f"keyword of {function.__name__}", keyword, names)
            return convert(function(*arguments, **keywords))

        own = parameter_entries(function.__doc__)
        shared = [SHARED_ENTRIES[name] for name in names if name in SHARED_ENTRIES.keys() - own]
        section = "\n".join(["", "", "Other Parameters", "----------------", *shared])
        checked.__doc__ = inspect.cleandoc(function.__doc__ or "") + section * bool(shared)
        if convert is not unchanged:
            returned = inspect.signature(convert).return_annotation
            vars(checked)["__signature__"] = signature.replace(return_annotation=returned)
        return checked

    return decorate


def unchanged[Result](result: Result) -> Result:
    return result
