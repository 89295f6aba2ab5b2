"""The files that a plug-in consists of, so that an edit of any of them is noticed."""

import ast
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

# A file of these kinds that the source names counts as a part of it.
_DATA = (
    *(".bin", ".ckpt", ".h5", ".hdf5", ".joblib", ".keras", ".mat", ".npy", ".npz", ".onnx"),
    *(".pkl", ".pt", ".pth", ".pth.tar", ".safetensors", ".json", ".toml", ".yaml", ".yml"),
)
OUR_PACKAGES = ("benchmark", "databases", "methods")
INSTALLED = {"site-packages", "dist-packages"}
# Where PYTHONPATH and editable installs keep the user's code.
_OWN_PATH = [
    one
    for one in (Path(entry).absolute() for entry in sys.path)
    if not (INSTALLED & {*one.parts} or one.is_relative_to(sys.base_prefix))
]


def module_file(root: Path, module: str) -> Path | None:
    base = root.joinpath(*module.split("."))
    choices = root / f"{module}.py", base.with_name(f"{base.name}.py"), base / "__init__.py"
    return next(filter(os.path.isfile, choices), None)


def import_roots(file: Path, root: Path) -> list[Path]:
    """Where its imports start: beside it, above its package, or in the working folder."""
    return [] if root.name in INSTALLED else [*dict.fromkeys([root, file.parent, Path.cwd()])]


def parts_of(file: Path, root: Path) -> list[Path]:
    """The file, and what it imports or names of the user's own files, however indirectly."""
    package = root / file.relative_to(root).parts[0]
    roots = (
        [*import_roots(file, root), root.parent, *_OWN_PATH] if import_roots(file, root) else [root]
    )
    found = [file]
    for one in found:
        for path in _named_files(one, roots) if one.suffix == ".py" else ():
            is_own = path.is_relative_to(package) or not INSTALLED & {*path.parts}
            if path not in found and is_own:
                found.append(path)
    return found


def _named_files(file: Path, roots: Sequence[Path]) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except SyntaxError, ValueError:  # loading reports it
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
                if level or words[0] not in OUR_PACKAGES:
                    files = (module_file(start, one) for start in starts for one in modules)
                    yield from filter(None, files)
