"""The commands as functions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from os import fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmark.analysis.rows import row
from benchmark.analysis.selection import records_to_compare
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.options import DEFAULT_RESULTS, PICTURES, Name, Options, expand, listed
from benchmark.batch.batching import run_batch
from benchmark.batch.segmenting import SegmentTask
from benchmark.fitting.search.space import Request
from benchmark.reporting import comparison
from benchmark.running import predicting, runner, trainer, tuner
from benchmark.running.outside.scoring import score_predictions
from benchmark.running.segmenter import make_segmenter
from benchmark.settings.setting import MethodName
from benchmark.storage.files import write_file
from benchmark.storage.records import Record
from benchmark.storage.saved_settings import require_setting_name
from benchmark.storage.spreadsheet import original_text
from methods.registry import DEFAULT

if TYPE_CHECKING:
    import pandas as pd

_OPTIONS = tuple(field.name for field in fields(Options))
_FOR_SCORING = ("region", "average", "extras")
_FOR_READING = ("split", "jobs", "scheduler", "data", "quiet")
# The options that each command uses. Any other is refused, never ignored.
_USED = {
    "run": {*_OPTIONS},
    "tune": {*_OPTIONS} - {"params", "model", "max_minutes", "device"},
    "train": {*_OPTIONS} - {"model", "train_db", "save", *_FOR_SCORING},
    "score": {"objective", "results", *_FOR_READING, *_FOR_SCORING},
    "predict": {"objective", *_FOR_READING},
}


def segment_files(
    images: Name | Sequence[Name],
    out: Name,
    method: MethodName = DEFAULT,
    *,
    params: Name = "published",
    objective: str = "acc",
    model: Name | None = None,
    save: str | Sequence[str] = (),
    jobs: int | None = None,
    progress: bool = False,
    **parameters: object,
) -> pd.DataFrame:
    """`benchmark segment`: the status rows. A picture that fails is a row, not an exception."""
    import pandas as pd

    segmenter = make_segmenter(method, parameters, params, model, objective)
    paths = [Path(name) for name in listed(images)]
    tally = run_batch(SegmentTask(segmenter, listed(save)), paths, Path(out), jobs, not progress)
    text = dict.fromkeys(["input", "name", "reason"], original_text)
    numbers = {str(name): [""] for name in pd.read_csv(tally.table, nrows=0) if name not in text}
    return pd.read_csv(tally.table, converters=text, keep_default_na=False, na_values=numbers)


def run(
    db: Name | Sequence[Name], method: MethodName | Sequence[MethodName], **keywords: Any
) -> pd.DataFrame:
    """`benchmark run`: a row per database and method, and one for each second observer.

    A keyword is an option of the command (`split="first-n"`), `progress=True`, or else a parameter
    of the methods (`threshold=0.2`).
    """
    options, given = _split_keywords("run", keywords)
    return _frame(runner.run(listed(db), _methods(method), given, options))


def tune(
    db: Name | Sequence[Name],
    method: MethodName | Sequence[MethodName],
    *,
    ranges: Mapping[str, object] | None = None,
    max_images: int | None = None,
    max_rounds: int | None = None,
    random_start: bool = False,
    **keywords: Any,
) -> pd.DataFrame:
    """`benchmark tune`: the rows of the tuned settings on the test images.

    `ranges` gives a parameter's values, as in `{"window": range(10, 21)}`. Other keywords are as
    for `run`.
    """
    options, given = _split_keywords("tune", keywords)
    request = Request(ranges or {}, max_images, max_rounds, random_start)
    return _frame(tuner.tune(listed(db), _methods(method), given, options, request)[1])


def score(
    predictions: Name,
    db: Name,
    name: str | None = None,
    *,
    threshold: float | None = None,
    train_predictions: Name | None = None,
    resize: bool = False,
    crop: str | None = None,
    **keywords: Any,
) -> pd.DataFrame:
    """`benchmark score`: the rows of a folder of predictions, and of the second observer."""
    options, unknown = _split_keywords("score", keywords)
    for key in unknown:
        require_known("keyword of score", key, sorted(_USED["score"]))
    training = None if train_predictions is None else Path(train_predictions)
    folder, database = Path(predictions), fspath(db)
    return _frame(
        score_predictions(folder, database, name, options, threshold, training, resize, crop)
    )


def compare(
    a: str,
    b: str | Sequence[str],
    db: Name,
    *,
    scores: str | Sequence[str] = (),
    split: str | None = None,
    region: str | None = None,
    average: str | None = None,
    results: Name | Sequence[Name] = DEFAULT_RESULTS,
) -> pd.DataFrame:
    """`benchmark compare`: a row for each of `b` and each score, from stored records."""
    import pandas as pd

    folders = [Path(name) for name in listed(results)]
    records = records_to_compare([a, *listed(b)], fspath(db), folders, split, region, average)
    return pd.DataFrame(map(comparison.difference_row, comparison.compare(records, listed(scores))))


def predict(
    db: Name,
    method: str,
    *,
    out: Name | None = None,
    angle: float | None = None,
    disc_diameter: float | None = None,
    vessel_percent: float | None = None,
    use_labels: bool = False,
    max_images: int = predicting.MOST_PICTURES,
    **keywords: Any,
) -> predicting.Predicted:
    """`benchmark predict`: `.parameters` for `segment`, `.predictors` and `.warnings`.

    `out` saves the setting. Other keywords are options of the command, or parameters.
    """
    options, given = _split_keywords("predict", keywords)
    if out is not None:
        require_setting_name(Path(out))
    known = predicting.Known(angle, disc_diameter, vessel_percent)
    found = predicting.predict(fspath(db), method, given, options, known, use_labels, max_images)
    if out is not None:
        write_file(Path(out), found.file())
    return found


def train(
    db: Name | Sequence[Name],
    method: str | Sequence[str],
    *,
    all_images: bool = False,
    out: Name | None = None,
    **keywords: Any,
) -> list[Path]:
    """`benchmark train`: the files of the models. Other keywords are its options or parameters."""
    options, given = _split_keywords("train", keywords)
    path = None if out is None else Path(out)
    return trainer.train(listed(db), listed(method), given, options, all_images, path)


def _split_keywords(command: str, keywords: Mapping[str, Any]) -> tuple[Options, dict[str, Any]]:
    """Return the options among the keywords, and the others, which are parameters."""
    given = dict(keywords)
    names = [name for name in _OPTIONS if name in given]
    chosen = {name: value for name in names if (value := given.pop(name)) is not None}
    if unused := sorted(chosen.keys() - _USED[command]):
        raise BenchmarkError(f"benchmark.{command} does not use {unused[0]}. Leave it out.")
    conversions: dict[str, Callable[[Any], object]] = {
        **dict.fromkeys(["params", "model", "train_db"], fspath),
        **dict.fromkeys(["data", "results", "out"], Path),
        "save": lambda kinds: expand(listed(kinds), PICTURES),
    }
    chosen |= {name: conversions[name](chosen[name]) for name in conversions.keys() & chosen}
    return Options(**{"quiet": not given.pop("progress", False), **chosen}), given


def _frame(records: Sequence[Record]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame([row(record) for record in records])


def _methods(given: MethodName | Sequence[MethodName]) -> list[MethodName]:
    return [given] if isinstance(given, str) or callable(given) else list(given)
