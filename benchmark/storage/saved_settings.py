"""A setting as a small JSON file, for `--params FILE`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from benchmark.base.digests import bytes_digest, value_digest
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.fingerprints import checked_fingerprints
from benchmark.settings.params import Params
from benchmark.settings.setting import Setting, changes_for
from benchmark.storage.files import folder_name
from benchmark.storage.formats import JsonFormat
from methods.parameters import ParameterError


class _Saved(msgspec.Struct, forbid_unknown_fields=True):  # users write these by hand too
    format: int  # 1 has only the digests of the training images
    method: str
    parameters: Mapping[str, Any]
    training: list[str] = []

    def __post_init__(self) -> None:
        checked_fingerprints(self.training)


_SETTING = JsonFormat(
    _Saved, 2, "saved setting", "Use a file that `benchmark tune` or `predict` wrote."
)


def setting_file(method: str, parameters: Mapping[str, Any], training: Sequence[str]) -> bytes:
    return _SETTING.encode(_Saved(_SETTING.version, method, parameters, list(training)))


def default_path(folder: Path, source: str, method: str, content: bytes) -> Path:
    """Return a path named for the content, so that it replaces no other setting."""
    name = (
        f"{folder_name(Path(source).name)}-{folder_name(method)}-{bytes_digest(content)[:6]}.json"
    )
    return folder / name


def require_setting_name(path: Path) -> None:
    if path.suffix.lower() != ".json" or path.is_dir():
        raise BenchmarkError(f"--out {path} is no name for a setting: end it in .json.")


def saved_setting(name: str, usual: Setting) -> tuple[Params, Setting]:
    """Return what names the file in tables, and the usual setting with its values on top."""
    path, method = Path(name), usual.method
    if not (path.suffix or path.exists()):
        require_known("kind of --params, nor a file", name, ["published", "tuned", "predicted"])
    saved = _SETTING.read(path)
    if saved.method != method.name:
        raise BenchmarkError(f"{path} is a setting of {saved.method!r}, not of {method.name}.")
    try:
        values = changes_for(method, saved.parameters)
        setting = replace(
            usual,
            origin="a saved setting",
            changes={**values, **usual.changes},
            is_published=False,
            training=tuple(saved.training),
        )
    except (ParameterError, BenchmarkError) as error:
        raise BenchmarkError(f"{path}: {error}") from error
    return Params("saved", file=f"{path.name} ({value_digest(values)[:6]})"), setting
