"""`--method file.py:name` and `module:name`: load a user's function."""

import importlib
import importlib.util
import inspect
import sys
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from benchmark.digests import file_digest, value_digest
from benchmark.errors import BenchmarkError, require_known
from benchmark.plugins.parts import INSTALLED, OUR_PACKAGES, import_roots, module_file, parts_of
from methods.plugin import Plugin, as_method, describe_failure

_LOADING = threading.RLock()

type Function = Callable[..., Any]


class _Diversion:
    """Sends what plug-ins print to standard error, until the last of the threads has left."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._earlier: list[Any] = []

    def __enter__(self) -> None:
        with self._lock:
            self._earlier.append(sys.stdout)
            sys.stdout = sys.stderr

    def __exit__(self, *_: object) -> None:
        with self._lock:
            sys.stdout = self._earlier.pop()


_DIVERSION = _Diversion()


@dataclass(frozen=True)
class Source:
    """Stands for the function, and loads it in whichever process calls it."""

    file: Path
    root: Path  # the folder that its module's name starts from
    function: str
    version: str

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        with _borrowed(self) as function:
            return function(*arguments, **keywords)


def plugin_name(spec: str) -> str:
    """What records call it: the module, or the file without folder and suffix, and the function."""
    place, _, function = spec.rpartition(":")
    return f"{Path(place).stem}:{function}" if place.endswith(".py") else spec


def load_plugin(spec: str) -> type[Plugin]:
    place, _, function = spec.rpartition(":")
    if place.endswith(".py"):
        file = Path(place).expanduser().absolute()
        root = next(one for one in file.parents if not (one / "__init__.py").is_file())
    else:
        root, file = _find_module(place)
    if not file.is_file():
        raise BenchmarkError(f"{file} does not exist. Give a plug-in as FILE.py:FUNCTION.")
    version = value_digest([file_digest(one) for one in parts_of(file, root)])
    source = Source(file, root, function, version)
    with _borrowed(source) as loaded:
        return as_method(loaded, plugin_name(spec), version, source)


def function_as_method(function: Callable[..., Any]) -> type[Plugin]:
    """What a live function depends on is unknown, so none of its results is ever reused."""
    named = getattr(function, "func", function)  # what a partial wraps
    name = getattr(named, "__name__", type(named).__name__)
    return as_method(_instance(function), name, uuid.uuid4().hex)


def _instance(found: Any) -> Any:
    """A class stands for an object of it."""
    return found() if inspect.isclass(found) else found


def _find_module(name: str) -> tuple[Path, Path]:
    """The folder that its name starts from, and its file."""
    try:
        with _LOADING, _DIVERSION, _searching([Path.cwd()]):
            found = importlib.util.find_spec(name)  # runs the packages above it
    except (Exception, SystemExit) as error:
        if not f"{name}.".startswith(f"{getattr(error, 'name', None)}."):
            raise BenchmarkError(f"Cannot load {name}: {describe_failure(error)}") from error
        found = None
    if not (found and found.origin and found.origin.endswith(".py")):
        raise BenchmarkError(
            f"There is no module {name!r}. Install it, or give its file as FILE.py:FUNCTION."
        )
    file = Path(found.origin)
    return file.parents[name.count(".") + (file.stem == "__init__")], file


@contextmanager
def _searching(folders: Sequence[Path]) -> Iterator[None]:
    """Imports look there first, as a script's do, and afterwards last, for late ones."""
    names = [str(one) for one in folders]
    sys.path[:0] = names
    importlib.invalidate_caches()
    # Cached bytecode misses an edit that keeps the file's size and its second.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before
        for name in names:
            sys.path.remove(name)
            sys.path += [name] * (name not in sys.path)


@contextmanager
def _borrowed(source: Source) -> Iterator[Function]:
    """Each job gets a copy to itself: one that keeps an image in an object would mix them up."""
    with _DIVERSION:
        with _LOADING:
            idle = _idle_copies(source)
            function = idle.pop() if idle else _load(source)
        try:
            yield function
        finally:
            idle.append(function)


@cache
def _idle_copies(source: Source) -> list[Function]:
    if not source.file.is_file():
        raise BenchmarkError(f"{source.file} does not exist here. Workers need the same files.")
    if source.root.name not in INSTALLED:  # this process may have imported them before an edit
        stale = {str(one) for one in parts_of(source.file, source.root)}
        for name, file in _imported_files().items():
            if file in stale:
                del sys.modules[name]
    return []


def _imported_files() -> dict[str, str]:
    modules = [(name, getattr(one, "__dict__", {})) for name, one in sys.modules.copy().items()]
    return {
        name: members["__file__"]
        for name, members in modules
        if members.get("__file__") and name.partition(".")[0] not in ("__main__", *OUR_PACKAGES)
    }


def _forget_namesakes(roots: Sequence[Path]) -> None:
    """Another plug-in's model.py would stand in for this one's."""
    for name, imported in _imported_files().items():
        file = Path(imported)
        if not (INSTALLED & {*file.parts} or file.is_relative_to(sys.base_prefix)):
            own = next(filter(None, (module_file(root, name) for root in roots)), file)
            if own != file:
                del sys.modules[name]


def _load(source: Source) -> Function:
    file, roots = source.file, import_roots(source.file, source.root)
    _forget_namesakes(roots)
    words = file.relative_to(source.root).with_suffix("").parts
    # A lone file gets a name of its own, since its real one may be that of another module.
    name = ".".join(words) if len(words) > 1 else f"plugin_{source.version}"
    name = name.removesuffix(".__init__")
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec
    module = importlib.util.module_from_spec(spec)
    members = vars(module)
    try:
        with _searching(roots):
            if "." in name:  # first, since it may import this very module
                importlib.import_module(name.rpartition(".")[0])
            sys.modules[name] = module
            exec(compile(file.read_bytes(), file, "exec"), members)
            found = getattr(module, source.function, None)
            function: Function = _instance(found)
    except (Exception, SystemExit) as error:
        raise BenchmarkError(f"Cannot load {file}: {describe_failure(error)}") from error
    if not callable(function):
        others = [key for key, one in members.items() if callable(one) and one is not found]
        require_known(f"function of {file}", source.function, [k for k in others if k[0] != "_"])
    return function
