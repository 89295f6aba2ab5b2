"""`score`: masks or score maps, as files or arrays, become an ordinary record."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from benchmark.base.console import say
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.options import Name, Options
from benchmark.execution.context import Context, open_context
from benchmark.execution.opening import open_one_database
from benchmark.fitting.leaks import refuse_leaks
from benchmark.running import runner
from benchmark.running.outside.given import CROPS, IN_MEMORY, Arrays, Given, as_given, pair
from benchmark.running.outside.origin import Origin, find_origin
from benchmark.running.outside.splits import under_predicted_split
from benchmark.running.outside.threshold import best_threshold
from benchmark.running.outside.trial import PredictionTrial
from benchmark.running.planning import require_training_images
from benchmark.settings.params import Params
from benchmark.storage.records import SECOND_OBSERVER, Contender, Record
from databases.sample import Database

_ASSUMED = "no --split was given: all images count, though some may have trained the method"
_POOR_MCC = 30  # on DRIVE another eye's label scores 12 at most, and working methods about 70


def score_predictions(
    predictions: Name | Arrays,
    database_name: str,
    name: str | None,
    options: Options,
    threshold: float | None = None,
    train_predictions: Name | Arrays | None = None,
    resize: bool = False,
    crop: str | None = None,
    seed: int | None = None,
) -> list[Record]:
    """Score predictions. Those of training images, if given, choose the threshold."""
    given = as_given(predictions)
    training = None if train_predictions is None else as_given(train_predictions)
    name = _row_name(name, given)
    _refuse_bad_request(given, threshold, training, options)
    if crop is not None:
        crop = "centre" if crop == "center" else crop
        require_known("crop", crop, CROPS)
        if resize:
            raise BenchmarkError("Give either --crop or --resize.")
    fit = "resize" if resize else crop
    database = open_one_database(database_name, options)
    origin = find_origin(database, options, needs_images=training is not None)
    database = under_predicted_split(database, given, options, bool(origin.trained_on))
    paired = pair(given, database, list(database.test_entries.values()), fit)
    params = Params("outside", trained_on=origin.trained_on)
    changes = {} if threshold is None else {"threshold": threshold}
    thresholds = [threshold] * len(database.folds)
    with open_context(options) as context:
        if origin.source:
            seen = [context.stored_fingerprints(origin.source.training_entries)]
            refuse_leaks(database, name, context, seen * len(database.folds))
        if training is not None:
            thresholds = [*_chosen_thresholds(training, database, origin, name, fit, context)]
            params = replace(params, kind="thresholded", objective=options.objective)
        cuts = ", ".join(dict.fromkeys(f"{0.5 if cut is None else cut:.4g}" for cut in thresholds))
        archived = isinstance(given, Path) and any(
            prediction.name.lower().endswith(".npz") for prediction in paired.values()
        )
        is_assumed = len(database.folds) > 1 and not (options.split or origin.trained_on)
        notes = [
            f"score maps are cut at {cuts}" + ", chosen on training predictions" * bool(training),
            *(["resized where their size is not the image's"] if resize else []),
            *([f"cropped to the image at their {crop}"] if crop else []),
            *(["read from .npz files, not from any masks beside them"] if archived else []),
            *([_ASSUMED] if is_assumed else []),
            origin.note,
        ]
        seed = None if seed is None else int(seed)
        contender = Contender(name, 0, params, changes, "; ".join(notes), seed)
        trials = [PredictionTrial(paired, cut, crop) for cut in thresholds]
        provenance = {"predictions": str(given) if isinstance(given, Path) else IN_MEMORY}
        entrant = runner.Entrant(contender, trials, provenance)
        records = runner.score_entrants(database, [entrant], context)
    if poor := [
        paired[image.id].name for image in records[0].images if image.scores.mcc < _POOR_MCC
    ]:
        say(
            f"warning: {len(poor)} of {len(paired)} predictions hardly match their labels "
            f"(MCC under {_POOR_MCC}): {', '.join(poor[:5])}{', ...' * (len(poor) > 5)}. Check "
            "that they belong to these images, are not flipped or shifted, and suit the threshold."
        )
    return records


def _chosen_thresholds(
    training: Given, scored: Database, origin: Origin, name: str, fit: str | None, context: Context
) -> list[float]:
    """Return each fold's threshold, chosen on the images that the method was trained on."""
    if origin.trained_on and not origin.source:
        raise BenchmarkError(
            f"With --train-db {origin.trained_on}, nothing may be fitted on {scored.name}, and "
            "there are no other labels here for --train-predictions. Give --threshold instead."
        )
    database = origin.source or scored
    require_training_images(database, "choose a threshold")
    paired = pair(training, database, database.training_entries, fit)
    trial = PredictionTrial(paired, None, fit if fit in CROPS else None)
    if origin.source:
        return [best_threshold(trial, database.training_entries, context)] * len(scored.folds)
    refuse_leaks(scored, name, context)
    return [best_threshold(trial, fold.train, context) for fold in scored.folds]


def _row_name(name: str | None, given: Given) -> str:
    if name is None:
        if not isinstance(given, Path):
            raise BenchmarkError('Arrays need a name for their row: give name="mine", for example.')
        name = given.resolve().name
    name = name.strip()
    if name in ("", "all", SECOND_OBSERVER) or not name.isprintable():
        raise BenchmarkError(f"--name {name!r} cannot name a method. Give another.")
    return name


def _refuse_bad_request(
    given: Given, threshold: float | None, training: Given | None, options: Options
) -> None:
    if options.scheduler and any(isinstance(source, Mapping) for source in (given, training)):
        raise BenchmarkError("Arrays are scored in this process. Leave out scheduler.")
    if threshold is not None and not math.isfinite(threshold):
        raise BenchmarkError(f"--threshold {threshold} is not valid: give a number.")
    if training is not None and threshold is not None:
        raise BenchmarkError("Give either --threshold or --train-predictions.")
    if training is None and options.objective != "acc":
        raise BenchmarkError(
            f"--objective {options.objective} changes nothing without --train-predictions."
        )
    if options.objective == "auc":
        raise BenchmarkError("No threshold changes the AUC: give --objective acc or mcc.")
