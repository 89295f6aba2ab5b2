"""`--method file.py:name` and `module:name`: load a user's function."""

import importlib
import importlib.util
import inspect
import os
import sys
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark.base.digests import file_digest
from benchmark.base.errors import BenchmarkError, require_known
from methods.plugin import Plugin, as_method, describe_failure

type Function = Callable[..., Any]

_OUR_PACKAGES = ("benchmark", "databases", "methods")
_INSTALLED = {"site-packages", "dist-packages"}
_LOADING = threading.RLock()
# By file and function: the latest loading, and its copies that no job is using.
_idle: dict[tuple[Path, str], tuple[str, list[Function]]] = {}
_imported: set[str] = set()  # the modules that plug-ins have brought into this process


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
    """A picklable reference to a function, which loads it in whichever process calls it."""

    file: Path
    root: Path  # the folder that its module's name starts from
    function: str
    loading: str  # unique, so that each command executes the file and reads its weights anew

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        with _borrowed(self) as function:
            return function(*arguments, **keywords)


def plugin_name(spec: str) -> str:
    """Return a plug-in's name in records: MODULE:FUNCTION, without a file's folder and suffix."""
    place, _, function = spec.rpartition(":")
    return f"{Path(place).stem}:{function}" if place.endswith(".py") else spec


def load_plugin(spec: str) -> type[Plugin]:
    place, _, function = spec.rpartition(":")
    if place.endswith(".py"):
        file = Path(place).expanduser().absolute()
        root = next(folder for folder in file.parents if not (folder / "__init__.py").is_file())
    else:
        root, file = _find_module(place)
    if not file.is_file():
        raise BenchmarkError(f"{file} does not exist. Give a plug-in as FILE.py:FUNCTION.")
    source = Source(file, root, function, uuid.uuid4().hex)
    with _borrowed(source) as loaded:
        return as_method(loaded, plugin_name(spec), file_digest(file)[:8], source)


def function_as_method(function: Callable[..., Any]) -> type[Plugin]:
    """Return a live function as a method. Without a version, it counts as new each time."""
    named = getattr(function, "func", function)  # what a partial wraps
    name = getattr(named, "__name__", type(named).__name__)
    method = as_method(_instance(function), name)
    method.version, method.reusable = method.version or uuid.uuid4().hex, True
    return method


def _instance(found: Any) -> Any:
    """Return an instance if `found` is a class, and else `found` itself."""
    return found() if inspect.isclass(found) else found


def _find_module(name: str) -> tuple[Path, Path]:
    """Return a module's import root and its file."""
    try:
        with _LOADING, _DIVERSION, _noting_imports(), _searching([Path.cwd()]):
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
    """Put folders first on sys.path, as for a script, and afterwards last, for late imports."""
    names = [str(folder) for folder in folders]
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
    """Lend a job its own copy of the function, since a plug-in may keep an image as state."""
    with _DIVERSION, _noting_imports():
        with _LOADING:
            idle = _idle_copies(source)
            function = idle.pop() if idle else _load(source)
        try:
            yield function
        finally:
            idle.append(function)


@contextmanager
def _noting_imports() -> Iterator[None]:
    before = set(sys.modules.copy())
    try:
        yield
    finally:
        _imported.update(sys.modules.copy().keys() - before)


def _idle_copies(source: Source) -> list[Function]:
    key = source.file, source.function
    if key not in _idle or _idle[key][0] != source.loading:
        if not source.file.is_file():
            raise BenchmarkError(f"{source.file} does not exist here. Workers need the same files.")
        roots = _import_roots(source)
        for name, file in _users_modules().items():  # they may have been edited since
            if name in _imported and any(map(file.is_relative_to, roots)):
                del sys.modules[name]
        _idle[key] = source.loading, []
    return _idle[key][1]


def _import_roots(source: Source) -> list[Path]:
    """Return where its imports start: above its package, beside it, or in the working folder."""
    folders = [source.root, source.file.parent, Path.cwd()]
    return [] if source.root.name in _INSTALLED else [*dict.fromkeys(folders)]


def _users_modules() -> dict[str, Path]:
    """Return the file of each imported module that is neither installed nor ours."""
    found = {}
    for name, module in sys.modules.copy().items():
        file = getattr(module, "__dict__", {}).get("__file__")
        if not file or name.partition(".")[0] in ("__main__", *_OUR_PACKAGES):
            continue
        if not (
            any(part in file for part in _INSTALLED) or file.startswith(sys.base_prefix + os.sep)
        ):
            found[name] = Path(file)
    return found


def _forget_namesakes(roots: Sequence[Path]) -> None:
    """Unload other plug-ins' modules, such as model.py, that would shadow this plug-in's."""
    for name, file in _users_modules().items():
        bases = [root.joinpath(*name.split(".")) for root in roots]
        choices = (path for base in bases for path in (Path(f"{base}.py"), base / "__init__.py"))
        if next(filter(os.path.isfile, choices), file) != file:
            del sys.modules[name]


def _module_name(source: Source) -> str:
    """Return its real name, by which a process that it starts imports it, if that name is free."""
    words = source.file.relative_to(source.root).with_suffix("").parts
    name = ".".join(words).removesuffix(".__init__")
    if len(words) > 1:
        return name
    if name.isidentifier() and name != "__main__":
        other = importlib.util.find_spec(name)
        if not other or other.origin == str(source.file):
            return name
    return f"plugin_{file_digest(source.file)}"


def _load(source: Source) -> Function:
    file, roots = source.file, _import_roots(source)
    _forget_namesakes(roots)
    name = _module_name(source)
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
        others = [
            key for key, member in members.items() if callable(member) and member is not found
        ]
        require_known(f"function of {file}", source.function, [k for k in others if k[0] != "_"])
    return function
