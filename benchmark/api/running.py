"""The commands that run methods: `run`, `tune`, `train`, `score` and `predict`."""

# The command line reads these signatures for its options, so they import nothing slow.
from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import fspath
from pathlib import Path
from typing import TYPE_CHECKING

from benchmark.api.signatures import public, unchanged
from benchmark.base.options import DEFAULT_RESULTS, Name, listed, resolve_options

if TYPE_CHECKING:
    import pandas as pd

    from benchmark.fitting.search.outcome import Outcome
    from benchmark.running.outside.given import Arrays
    from benchmark.running.predicting import Predicted
    from benchmark.settings.setting import MethodName
    from benchmark.storage.records import Record


def _rows(records: Sequence[Record]) -> pd.DataFrame:
    import pandas as pd

    from benchmark.analysis.rows import row

    return pd.DataFrame([row(record) for record in records])


def _tuned_rows(result: tuple[list[Outcome], list[Record]]) -> pd.DataFrame:
    return _rows(result[1])


@public(_rows)
def run(
    db: Name | Sequence[Name],
    method: MethodName | Sequence[MethodName],
    *,
    params: Name = "published",
    objective: str = "acc",
    model: Name | None = None,
    init: Name | None = None,
    train_db: Name | None = None,
    split: Name | None = None,
    region: str = "fov",
    average: str = "images",
    extras: bool = False,
    save: str | Sequence[str] = (),
    out: Name | None = None,
    seed: int = 0,
    seeds: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    max_minutes: float | None = None,
    device: str = "auto",
    data: Name | None = None,
    results: Name = DEFAULT_RESULTS,
    progress: bool = False,
    **parameters: object,
) -> list[Record]:
    """Score methods on databases, beside the second observer.

    Parameters
    ----------
    db : str, path or list of them
        A name from `benchmark data list`, a folder or a CSV manifest; several, or all.
    method : str, function or list of them
        A name from `benchmark methods`, or FILE.py:FUNCTION; several, or all.

    Returns
    -------
    pandas.DataFrame
        A row per database, method and seed, and one for each second observer.
    """
    from benchmark.running import runner

    return runner.run(listed(db), method, parameters, resolve_options(locals()))


@public(_tuned_rows)
def tune(
    db: Name | Sequence[Name],
    method: MethodName | Sequence[MethodName],
    *,
    objective: str = "acc",
    ranges: Mapping[str, object] | None = None,
    max_images: int | None = None,
    max_rounds: int | None = None,
    random_start: bool = False,
    model: Name | None = None,
    train_db: Name | None = None,
    split: Name | None = None,
    region: str = "fov",
    average: str = "images",
    extras: bool = False,
    save: str | Sequence[str] = (),
    out: Name | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    data: Name | None = None,
    results: Name = DEFAULT_RESULTS,
    progress: bool = False,
    **parameters: object,
) -> tuple[list[Outcome], list[Record]]:
    """Search parameters on the training images. The best are scored on the test images.

    Parameters
    ----------
    db : str, path or list of them
        The databases, as for `run`.
    method : str, function or list of them
        The methods, as for `run`.
    ranges : dict, optional
        Your own values for a parameter: FIRST:LAST:STEP or A,B,C, or in Python any iterable.
    max_images : int, optional
        Search on only so many training images per fold.
    max_rounds : int, optional
        Stop an axis-wise search after so many rounds.
    random_start : bool
        Start an axis-wise search at a point drawn by `seed`.
    model : str or path, optional
        Tune only the threshold of this network: shipped, or a model's file.
    **parameters
        Parameters to hold fixed.

    Returns
    -------
    pandas.DataFrame
        The rows of the tuned settings, and of the second observers.
    """
    from benchmark.fitting.search.space import Request
    from benchmark.running import tuner

    request = Request(ranges or {}, max_images, max_rounds, random_start)
    return tuner.tune(listed(db), method, parameters, resolve_options(locals()), request)


@public(unchanged)
def train(
    db: Name | Sequence[Name],
    method: str | Sequence[str],
    *,
    all_images: bool = False,
    init: Name | None = None,
    out: Name | None = None,
    params: Name = "published",
    objective: str = "acc",
    split: Name | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    max_minutes: float | None = None,
    device: str = "auto",
    data: Name | None = None,
    results: Name = DEFAULT_RESULTS,
    progress: bool = False,
    **parameters: object,
) -> list[Path]:
    """Fit supervised methods on each fold's training images. `run` reuses the models.

    Parameters
    ----------
    db : str, path or list of them
        The databases, as for `run`.
    method : str or list of str
        A supervised method or a network; several, or all.
    all_images : bool
        Fit one model on every image, for use on other images.
    out : path, optional
        Also save the model in this file.

    Returns
    -------
    list of Path
        The models' files.
    """
    from benchmark.running import trainer

    options = resolve_options(locals(), own=["out"])
    path = None if out is None else Path(out)
    return trainer.train(listed(db), method, parameters, options, all_images, path)


@public(_rows)
def score(
    predictions: Name | Arrays,
    db: Name,
    name: str | None = None,
    *,
    threshold: float | None = None,
    train_predictions: Name | Arrays | None = None,
    objective: str = "acc",
    resize: bool = False,
    crop: str | None = None,
    seed: int | None = None,
    train_db: Name | None = None,
    split: Name | None = None,
    region: str = "fov",
    average: str = "images",
    extras: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    data: Name | None = None,
    results: Name = DEFAULT_RESULTS,
    progress: bool = False,
) -> list[Record]:
    """Score your own masks or score maps, beside the second observer.

    Parameters
    ----------
    predictions : path or mapping
        A folder of masks or score maps, named for their images. In Python also {id: array}.
    db : str or path
        A built-in database, a folder or a CSV manifest.
    name : str, optional
        The name of the row. By default that of the folder.
    threshold : float, optional
        Where score maps are cut. By default 0.5.
    train_predictions : path or mapping, optional
        Choose the threshold on these maps of the training images.
    objective : str
        The score which that threshold maximises: acc or mcc.
    resize : bool
        Stretch predictions to the size of their images.
    crop : str, optional
        Where the image lies in a padded prediction: corner or centre.
    seed : int, optional
        The seed of the training. Each seed adds a run to the row of this `name`.
    train_db : str or path, optional
        What the model was trained on: a database, any other name, or none. By default `db`.

    Returns
    -------
    pandas.DataFrame
        The row of the predictions, and that of the second observer.
    """
    from benchmark.running.outside.scoring import score_predictions

    options = resolve_options(locals())
    return score_predictions(
        predictions, fspath(db), name, options, threshold, train_predictions, resize, crop, seed
    )


@public(unchanged)
def predict(
    db: Name,
    method: str,
    *,
    out: Name | None = None,
    objective: str = "acc",
    angle: float | None = None,
    disc_diameter: float | None = None,
    vessel_percent: float | None = None,
    use_labels: bool = False,
    max_images: int = 30,
    split: Name | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    data: Name | None = None,
    progress: bool = False,
    **parameters: object,
) -> Predicted:
    """Predict a method's parameters for a new camera, without labels.

    Parameters
    ----------
    db : str or path
        A folder of one camera's images, or a database.
    method : str
        A classical method, such as nguyen.
    out : path, optional
        Save the setting in this file.
    angle : float, optional
        The camera's field of view, in degrees.
    disc_diameter : float, optional
        The optic disc's diameter in pixels, in place of the estimate.
    vessel_percent : float, optional
        The percentage of the FOV that labels would mark.
    use_labels : bool
        Count that percentage on the database's training images.
    max_images : int
        Measure so many images.

    Returns
    -------
    Predicted
        Has `parameters` for `segment`, `predictors` and `warnings`.
    """
    from benchmark.running import predicting
    from benchmark.storage.files import write_file
    from benchmark.storage.saved_settings import require_setting_name

    options = resolve_options(locals(), own=["out"])
    if out is not None:
        require_setting_name(Path(out))
    known = {"angle": angle, "disc_diameter": disc_diameter, "vessel_percent": vessel_percent}
    predicted = predicting.predict(
        fspath(db), method, parameters, options, known, use_labels, max_images
    )
    if out is not None:
        write_file(Path(out), predicted.file())
    return predicted
