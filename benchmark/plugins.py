"""`--method file.py:name` and `module:name`: load a user's function, and notice every edit."""

import ast
import importlib
import importlib.util
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from benchmark.digests import file_digest, value_digest
from benchmark.errors import BenchmarkError, require_known
from methods.plugin import Plugin, as_method, describe_failure

# A file of these kinds that the source names counts as a part of it.
_WEIGHTS = (
    *(".ckpt", ".h5", ".joblib", ".keras", ".npy", ".npz"),
    *(".onnx", ".pkl", ".pt", ".pth", ".safetensors"),
)
_OUR_PACKAGES = ("benchmark", "databases", "methods")
_LOADING = threading.RLock()


@dataclass(frozen=True)
class Source:
    """Stands for the function, and loads it in whichever process calls it."""

    root: Path  # the folder that its imports start from
    module: str
    function: str
    version: str

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        with _LOADING:
            function = _load(self)
        return function(*arguments, **keywords)


def plugin_name(spec: str) -> str:
    """What records call it: the module, or the file without folder and suffix, and the function."""
    place, _, function = spec.rpartition(":")
    return f"{Path(place).stem}:{function}" if place.endswith(".py") else spec


def load_plugin(spec: str) -> type[Plugin]:
    place, _, function = spec.rpartition(":")
    if place.endswith(".py"):
        file = Path(place).expanduser().absolute()
        root, module = file.parent, file.stem
    else:
        root, module, file = _find_module(place)
    if not file.is_file():
        raise BenchmarkError(f"{file} does not exist. Give a plug-in as FILE.py:FUNCTION.")
    version = value_digest([file_digest(one) for one in _parts(file, root)])
    source = Source(root, module, function, version)
    with _LOADING:
        return as_method(_load(source), plugin_name(spec), version, source)


def function_as_method(function: Callable[..., Any]) -> type[Plugin]:
    """What a live function depends on is unknown, so none of its results is ever reused."""
    return as_method(function, getattr(function, "__name__", "function"), uuid.uuid4().hex)


def _find_module(name: str) -> tuple[Path, str, Path]:
    _search_last(Path.cwd())
    try:
        found = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        found = None
    if not (found and found.origin and found.origin.endswith(".py")):
        raise BenchmarkError(
            f"There is no module {name!r}. Install it, or give its file as FILE.py:FUNCTION."
        )
    file = Path(found.origin)
    return file.parents[name.count(".") + (file.stem == "__init__")], name, file


def _search_last(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def _module_file(root: Path, module: str) -> Path | None:
    base = root.joinpath(*module.split("."))
    choices = root / f"{module}.py", base.with_name(f"{base.name}.py"), base / "__init__.py"
    return next((one for one in choices if one.is_file()), None)


def _parts(file: Path, root: Path) -> list[Path]:
    """The file, and what it imports or names of the user's own files, however indirectly."""
    installed = root.name in ("site-packages", "dist-packages")
    own = root / file.relative_to(root).parts[0] if installed else root
    found = [file]
    for one in found:
        named = _named_files(one, root) if one.suffix == ".py" else ()
        for path in named:
            if path not in found and (path.suffix != ".py" or path.is_relative_to(own)):
                found.append(path)
    return found


def _named_files(file: Path, root: Path) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):  # loading reports it
        return
    for node in nodes:
        if isinstance(node, ast.Constant) and str(node.value).endswith(_WEIGHTS):
            places = (folder / str(node.value) for folder in (file.parent, Path.cwd()))
            yield from (one for one in places if file_digest(one))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            level, prefix = getattr(node, "level", 0), getattr(node, "module", None) or ""
            start = file.parents[level - 1] if 0 < level <= len(file.parents) else root
            for alias in node.names:
                steps = f"{prefix}.{alias.name}".strip(".").split(".")
                modules = (".".join(steps[:end]) for end in range(1, len(steps) + 1))
                if level or steps[0] not in _OUR_PACKAGES:
                    yield from filter(None, (_module_file(start, one) for one in modules))


@cache
def _load(source: Source) -> Callable[..., Any]:
    file = _module_file(source.root, source.module)
    if file is None:
        raise BenchmarkError(f"{source.root} has no {source.module}. Workers need the same files.")
    # This process may have imported them before they were edited.
    stale = {str(one) for one in _parts(file, source.root)}
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get("__file__") in stale and name != "__main__":
            del sys.modules[name]
    _search_last(source.root)
    members = _execute(file, source)
    functions = [name for name, one in members.items() if callable(one) and name[0] != "_"]
    if not callable(members.get(source.function)):
        require_known(f"function of {file}", source.function, functions)
    function: Callable[..., Any] = members[source.function]
    return function


def _execute(file: Path, source: Source) -> dict[str, Any]:
    # A lone file gets a name of its own, since its real one may be that of another module.
    name = f"plugin_{source.version}" if file.parent == source.root else source.module
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Cached bytecode misses an edit that keeps the file's size and its second.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise BenchmarkError(f"Cannot load {file}: {describe_failure(error)}") from error
    finally:
        sys.dont_write_bytecode = before
    return vars(module)
