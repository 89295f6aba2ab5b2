"""A setting as a small JSON file, for `--params FILE`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmark.digests import value_digest
from benchmark.errors import BenchmarkError, require_known
from benchmark.files import json_bytes, reading, require_format
from benchmark.settings import Setting, changes_for, fixed
from methods.contract import Method
from methods.parameters import ParameterError

FORMAT = 1


def setting_file(method: str, parameters: Mapping[str, Any], training: Sequence[str]) -> bytes:
    content = {"format": FORMAT, "method": method, "parameters": parameters, "training": training}
    return json_bytes(content)


def saved_setting(
    name: str, method: type[Method], changes: Mapping[str, Any]
) -> tuple[str, Setting]:
    """The setting in a file, and a label that tells it from files of other content."""
    path = Path(name)
    if not (path.suffix or path.exists()):
        require_known("kind of --params, nor a file", name, ["published", "tuned"])
    with reading(path, "saved setting", "Use a file that `benchmark tune` wrote."):
        content = json.loads(path.read_bytes())
        require_format(path, content["format"], FORMAT)
        if content["method"] != method.name:
            raise BenchmarkError(
                f"{path} is a setting of {content['method']}, not of {method.name}."
            )
        try:
            values = method(**changes_for(method, content["parameters"]))
        except (ParameterError, BenchmarkError) as error:
            raise BenchmarkError(f"{path}: {error}") from error
        training = [str(digest) for digest in content.get("training", ())]
    label = f"{path.name} ({value_digest(values.values())[:6]})"
    return label, fixed(values, "a saved setting", changes, training)
