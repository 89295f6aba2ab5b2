"""A setting as a small JSON file, for `--params FILE`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmark.base.digests import bytes_digest, value_digest
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.fingerprints import checked_fingerprints
from benchmark.settings.setting import Setting, changes_for
from benchmark.storage.files import folder_name, json_bytes
from benchmark.storage.reading import as_declared, read_json, reading
from methods.parameters import ParameterError

FORMAT = 2  # 1 has only the digests of the training images


def setting_file(method: str, parameters: Mapping[str, Any], training: Sequence[str]) -> bytes:
    content = {"format": FORMAT, "method": method, "parameters": parameters, "training": training}
    return json_bytes(content)


def default_path(results: Path, source: str, method: str, content: bytes) -> Path:
    """Named for its content, so that it replaces no other setting."""
    name = (
        f"{folder_name(Path(source).name)}-{folder_name(method)}-{bytes_digest(content)[:6]}.json"
    )
    return results / "predicted" / name


def require_setting_name(path: Path) -> None:
    if path.suffix.lower() != ".json" or path.is_dir():
        raise BenchmarkError(f"--out {path} is no name for a setting: end it in .json.")


def saved_setting(name: str, usual: Setting) -> tuple[str, Setting]:
    """A file's values in place of the usual ones, and a label that tells it from other files."""
    path, method = Path(name), usual.method
    if not (path.suffix or path.exists()):
        require_known("kind of --params, nor a file", name, ["published", "tuned", "predicted"])
    with reading(path, "saved setting", "Use a file that `benchmark tune` or `predict` wrote."):
        content = read_json(path, FORMAT)
        if content["method"] != method.name:
            raise BenchmarkError(
                f"{path} is a setting of {content['method']!r}, not of {method.name}."
            )
        try:
            for key in content:
                require_known(
                    "key of a setting", key, ["format", "method", "parameters", "training"]
                )
            values = changes_for(method, as_declared(dict, content["parameters"], "parameters"))
            setting = replace(
                usual,
                origin="a saved setting",
                changes={**values, **usual.changes},
                is_published=False,
                training=checked_fingerprints(content.get("training", [])),
            )
        except (ParameterError, BenchmarkError) as error:
            raise BenchmarkError(f"{path}: {error}") from error
    return f"{path.name} ({value_digest(values)[:6]})", setting
