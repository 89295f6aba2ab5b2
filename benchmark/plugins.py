"""`--method file.py:name` and `module:name`: load a user's function, and notice every edit."""

import ast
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
from functools import cache
from pathlib import Path
from typing import Any

from benchmark.digests import file_digest, value_digest
from benchmark.errors import BenchmarkError, require_known
from methods.plugin import Plugin, as_method, describe_failure

# A file of these kinds that the source names counts as a part of it.
_DATA = (
    *(".bin", ".ckpt", ".h5", ".hdf5", ".joblib", ".keras", ".mat", ".npy", ".npz", ".onnx"),
    *(".pkl", ".pt", ".pth", ".pth.tar", ".safetensors", ".json", ".toml", ".yaml", ".yml"),
)
_OUR_PACKAGES = ("benchmark", "databases", "methods")
_INSTALLED = {"site-packages", "dist-packages"}
# Where PYTHONPATH and editable installs keep the user's code.
_OWN_PATH = [
    one
    for one in (Path(entry).absolute() for entry in sys.path)
    if not (_INSTALLED & {*one.parts} or one.is_relative_to(sys.base_prefix))
]
_LOADING = threading.RLock()

Function = Callable[..., Any]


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
    version = value_digest([file_digest(one) for one in _parts(file, root)])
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


def _module_file(root: Path, module: str) -> Path | None:
    base = root.joinpath(*module.split("."))
    choices = root / f"{module}.py", base.with_name(f"{base.name}.py"), base / "__init__.py"
    return next(filter(os.path.isfile, choices), None)


def _roots(file: Path, root: Path) -> list[Path]:
    """Where its imports start: beside it, above its package, or in the working folder."""
    return [] if root.name in _INSTALLED else [*dict.fromkeys([root, file.parent, Path.cwd()])]


def _parts(file: Path, root: Path) -> list[Path]:
    """The file, and what it imports or names of the user's own files, however indirectly."""
    package = root / file.relative_to(root).parts[0]
    roots = [*_roots(file, root), root.parent, *_OWN_PATH] if _roots(file, root) else [root]
    found = [file]
    for one in found:
        for path in _named_files(one, roots) if one.suffix == ".py" else ():
            is_own = path.is_relative_to(package) or not _INSTALLED & {*path.parts}
            if path not in found and is_own:
                found.append(path)
    return found


def _named_files(file: Path, roots: Sequence[Path]) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):  # loading reports it
        return
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    texts = [*dict.fromkeys(one for one in constants if isinstance(one, str) and "\0" not in one)]
    # Paths are often put together, as in HERE / "weights" / "best.pth" or f"{FOLDER}/best.pth".
    steps = [os.path.expanduser(one) for one in texts if one.strip("/.")]  # noqa: PTH111
    folders = level_above = [*dict.fromkeys([file.parent, *roots])]
    for _ in range(3):
        below = (folder / step for folder in level_above for step in steps)
        level_above = list(filter(os.path.isdir, below))
        folders = [*dict.fromkeys([*folders, *level_above])]
    for text in (one for one in steps if one.endswith(_DATA)):
        places = [folder / name for folder in folders for name in {text, text.lstrip("/")}]
        yield from sorted(filter(os.path.isfile, places))
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, prefix = getattr(node, "level", 0), getattr(node, "module", None) or ""
            starts = [file.parents[level - 1]] if 0 < level <= len(file.parents) else folders
            for alias in node.names:
                words = f"{prefix}.{alias.name}".strip(".").split(".")
                modules = [".".join(words[:end]) for end in range(1, len(words) + 1)]
                if level or words[0] not in _OUR_PACKAGES:
                    files = (_module_file(start, one) for start in starts for one in modules)
                    yield from filter(None, files)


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
    if source.root.name not in _INSTALLED:  # this process may have imported them before an edit
        stale = {str(one) for one in _parts(source.file, source.root)}
        for name, file in _imported_files().items():
            if file in stale:
                del sys.modules[name]
    return []


def _imported_files() -> dict[str, str]:
    modules = [(name, getattr(one, "__dict__", {})) for name, one in sys.modules.copy().items()]
    return {
        name: members["__file__"]
        for name, members in modules
        if members.get("__file__") and name.partition(".")[0] not in ("__main__", *_OUR_PACKAGES)
    }


def _forget_namesakes(roots: Sequence[Path]) -> None:
    """Another plug-in's model.py would stand in for this one's."""
    for name, imported in _imported_files().items():
        file = Path(imported)
        if not (_INSTALLED & {*file.parts} or file.is_relative_to(sys.base_prefix)):
            own = next(filter(None, (_module_file(root, name) for root in roots)), file)
            if own != file:
                del sys.modules[name]


def _load(source: Source) -> Function:
    file, roots = source.file, _roots(source.file, source.root)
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
