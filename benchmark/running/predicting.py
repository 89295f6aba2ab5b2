"""`predict`: a setting for a camera, from its images alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmark.base.errors import BenchmarkError, require_count
from benchmark.base.fingerprints import image_fingerprint
from benchmark.base.options import Options
from benchmark.execution.context import Context, open_context
from benchmark.execution.inputs import find_pictures
from benchmark.execution.opening import open_one_database
from benchmark.fitting.parameter_models.measuring import camera_angle
from benchmark.fitting.parameter_models.predictors import (
    PictureFacts,
    Predictors,
    measure_picture,
    pooled_widths,
    summarise,
)
from benchmark.fitting.parameter_models.settings import shipped_models
from benchmark.settings.setting import changes_for, find_method
from benchmark.storage.saved_settings import setting_file
from databases.catalog import builtin_name
from databases.errors import DataError
from databases.fov import estimate_fov
from databases.images import read_image
from databases.sample import Entry
from methods.arrays import Doubles, is_binary
from methods.contract import PREPROCESS

_VALID = {"angle": (5, 220), "disc_diameter": (5, 5000), "vessel_percent": (1, 50)}
_ONE_CAMERA = 1.15  # the FOV widths of one camera's pictures lie within this factor


@dataclass(frozen=True)
class Predicted:
    method: str
    parameters: Mapping[str, Any]
    predictors: Predictors
    chosen: Mapping[str, Sequence[str]]  # by predicted parameter, the predictors of its model
    warnings: Sequence[str]
    pictures: int
    widths: Doubles  # evenly spaced quantiles
    training: Sequence[str]  # fingerprints of the images whose labels it rests on

    def file(self) -> bytes:
        return setting_file(self.method, self.parameters, self.training)


def predict(
    source: str,
    method_name: str,
    given: Mapping[str, object],
    options: Options,
    known: Mapping[str, float | None],
    use_labels: bool,
    max_images: int,
) -> Predicted:
    """Predict a setting for a folder of images, or a database, which the models then leave out.

    `known` has what the user states of the camera, under the names of `_VALID`.
    """
    for name, (low, high) in _VALID.items():
        if (value := known[name]) is not None and not low <= value <= high:
            option = name.replace("_", "-")
            raise BenchmarkError(f"--{option} {value:g} is not valid: give {low} to {high}.")
    require_count("--max-images", max_images, 1)
    method = find_method(method_name)
    changes = changes_for(method, given)
    models = shipped_models(method, options.objective, changes.get(PREPROCESS))
    pictures: Sequence[Entry | str]
    angle = known["angle"]
    if use_labels or builtin_name(source) or source.lower().endswith(".csv"):
        database = open_one_database(source, options)
        models, angle = models.without(database), angle or camera_angle(database)
        pictures = database.folds[0].train or database.folds[0].test
    elif options.split:
        raise BenchmarkError("--split is for a database: add --use-labels, or leave it out.")
    else:
        folder = Path(source).expanduser()
        below = [*folder.glob("*/"), *folder.glob("*/*/")]
        inner = sorted(path for path in below if path.name.lower() == "images")
        pictures = find_pictures(inner or [folder]).pictures
    with open_context(options) as context:
        facts, fingerprints, warnings = _measure_some(pictures, max_images, use_labels, context)
    predictors = summarise(facts, angle)
    stated = {"dod": known["disc_diameter"], "dn": known["vessel_percent"]}
    predictors |= {name: value for name, value in stated.items() if value is not None}
    prediction = models.predict(predictors)
    return Predicted(
        method.name,
        replace(prediction.method, **changes).values(),
        predictors,
        {name: used for name, used in prediction.chosen.items() if name not in changes},
        [*warnings, *(f"{remark}: check some overlays." for remark in prediction.outside)],
        len(facts),
        pooled_widths(facts),
        [*models.training, *(fingerprints if use_labels else ())],
    )


def _measure_some(
    pictures: Sequence[Entry | str], most: int, use_labels: bool, context: Context
) -> tuple[list[PictureFacts], list[str], list[str]]:
    """Measure evenly spread images. Return their facts, their fingerprints and any warnings."""
    count = min(most, len(pictures))
    sample = [pictures[math.floor((n + 0.5) * len(pictures) / count)] for n in range(count)]
    results = dict(context.map("measuring", partial(_measure, use_labels), sample))
    ordered = [results[position] for position in sorted(results)]
    problems = [result for result in ordered if isinstance(result, str)]
    measured = [result for result in ordered if not isinstance(result, str)]
    if not measured:
        raise BenchmarkError(f"No picture can be measured. {problems[0]}")
    facts = [found for found, _ in measured]
    widths = sorted(found.fov_width for found in facts)
    stray = len(widths) // 10  # a few FOVs may be misjudged
    if widths[-1 - stray] > _ONE_CAMERA * widths[stray]:
        raise BenchmarkError(
            f"The FOVs are {widths[0]} to {widths[-1]} px wide, so no one setting fits them. "
            "Give one camera's pictures, or use `benchmark segment --params predicted`."
        )
    return facts, [item for _, item in measured], [f"Left out: {problem}" for problem in problems]


def _measure(use_labels: bool, picture: Entry | str) -> tuple[PictureFacts, str] | str:
    """Return an image's facts and fingerprint, or else why it cannot be measured."""
    try:
        if isinstance(picture, str):
            name, image = picture, read_image(picture)
            if is_binary(image[..., 1]) and image.any():
                return f"{name} is a mask, not a photograph."
            facts = measure_picture(image, estimate_fov(image))
        else:
            sample = picture.load()
            name, image = sample.id, sample.image
            facts = measure_picture(image, sample.fov, sample.reference if use_labels else None)
    except DataError as error:
        return str(error)
    return (facts, image_fingerprint(image)) if facts.widths else f"{name} shows no vessels."
