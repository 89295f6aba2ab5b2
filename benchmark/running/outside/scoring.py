"""`score`: a folder of masks or score maps becomes an ordinary record."""

import math
from pathlib import Path

from benchmark.base.console import say
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.options import Options
from benchmark.execution.context import open_context
from benchmark.fitting.leaks import refuse_leaks
from benchmark.running import runner
from benchmark.running.outside.pairing import CROPS, pair
from benchmark.running.outside.splits import open_predicted
from benchmark.running.outside.threshold import best_threshold
from benchmark.running.outside.trial import FileTrial
from benchmark.running.planning import require_training_images
from benchmark.settings.params import Params
from benchmark.storage.records import SECOND_OBSERVER, Contender, Record

_ASSUMED = "no --split was given: all images count, though some may have trained the method"
_POOR_MCC = 30  # on DRIVE another eye's label scores 12 at most, and working methods about 70


def score_predictions(
    folder: Path,
    database_name: str,
    name: str | None,
    options: Options,
    threshold: float | None = None,
    training: Path | None = None,
    resize: bool = False,
    crop: str | None = None,
) -> list[Record]:
    """Score a folder of predictions. Those in `training`, if given, choose the threshold."""
    folder = folder.expanduser().absolute()
    name = (folder.resolve().name if name is None else name).strip()
    _refuse_bad_request(name, threshold, training, options)
    if crop is not None:
        crop = "centre" if crop == "center" else crop
        require_known("crop", crop, CROPS)
        if resize:
            raise BenchmarkError("Give either --crop or --resize.")
    fit = "resize" if resize else crop
    database = open_predicted(database_name, folder, options)
    files = pair(folder, database, list(database.test_entries.values()), fit)
    params, changes = Params("outside"), {} if threshold is None else {"threshold": threshold}
    thresholds = [threshold] * len(database.folds)
    with open_context(options) as context:
        if training:
            require_training_images(database, "choose a threshold")
            known = pair(training.expanduser().absolute(), database, database.training_entries, fit)
            refuse_leaks(database, name, context)
            thresholds = [
                best_threshold(FileTrial(known, None, crop), fold.train, context)
                for fold in database.folds
            ]
            params = Params("thresholded", options.objective)
        cuts = ", ".join(dict.fromkeys(f"{0.5 if cut is None else cut:.4g}" for cut in thresholds))
        archived = any(path.suffix.lower() == ".npz" for path in files.values())
        notes = [
            f"score maps are cut at {cuts}" + ", chosen on training predictions" * bool(training),
            *(["resized where their size is not the image's"] if resize else []),
            *([f"cropped to the image at their {crop}"] if crop else []),
            *(["read from .npz files, not from any masks beside them"] if archived else []),
            *([_ASSUMED] if len(database.folds) > 1 and not options.split else []),
            "what their method was trained on is not checked",
        ]
        contender = Contender(name, 0, params, changes, "; ".join(notes))
        trials = [FileTrial(files, cut, crop) for cut in thresholds]
        entrant = runner.Entrant(contender, trials, {"predictions": str(folder)})
        records = runner.score_entrants(database, [entrant], context)
    if poor := [
        files[image.id].name for image in records[0].images if image.scores.mcc < _POOR_MCC
    ]:
        say(
            f"warning: {len(poor)} of {len(files)} predictions hardly match their labels "
            f"(MCC under {_POOR_MCC}): {', '.join(poor[:5])}{', ...' * (len(poor) > 5)}. Check "
            "that they belong to these images, are not flipped or shifted, and suit the threshold."
        )
    return records


def _refuse_bad_request(
    name: str, threshold: float | None, training: Path | None, options: Options
) -> None:
    if name in ("", "all", SECOND_OBSERVER) or not name.isprintable():
        raise BenchmarkError(f"--name {name!r} cannot name a method. Give another.")
    if threshold is not None and not math.isfinite(threshold):
        raise BenchmarkError(f"--threshold {threshold} is not valid: give a number.")
    if training and threshold is not None:
        raise BenchmarkError("Give either --threshold or --train-predictions.")
    if not training and options.objective != "acc":
        raise BenchmarkError(
            f"--objective {options.objective} changes nothing without --train-predictions."
        )
    if options.objective == "auc":
        raise BenchmarkError("No threshold changes the AUC: give --objective acc or mcc.")
