"""The command `figure`."""

from collections.abc import Sequence
from os import fspath
from pathlib import Path

from benchmark.api.signatures import public, unchanged
from benchmark.base.options import DEFAULT_RESULTS, Name, listed, resolve_options


@public(unchanged)
def figure(
    db: Name,
    method: str | Sequence[str],
    out: Name,
    *,
    image: str | Sequence[str] = (),
    zoom: str | float | tuple[int, ...] | None = 3,
    split: str | None = None,
    region: str | None = None,
    average: str | None = None,
    results: Name | Sequence[Name] = DEFAULT_RESULTS,
    data: Name | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> Path:
    """Draw the photograph, the label and each method's errors side by side.

    A method that has no record yet is scored first, as `run` would score it.

    Parameters
    ----------
    db : str or path
        A name from `benchmark data list`, a folder or a CSV manifest.
    method : str or list of str
        A column for each: METHOD, METHOD@SETTING, a name given to `score`, or second-observer.
    out : path
        The figure's file, ending in .pdf, .svg or .png.
    image : str or list of str
        A row for each: an image's id, or best, median or worst by the methods' mean MCC. By
        default those three.
    zoom : str, float or tuple of int, optional
        The inset. A number (by default 3) enlarges the place with the most errors so many times.
        X,Y or X,Y,SIDE is its centre and side, in pixels of the image. none leaves it out.
    split : str, optional
        Needed if the records differ in their split.
    region : str, optional
        fov or frame, if the records differ in it.
    average : str, optional
        images or pooled, if the records differ in it.
    results : path or list of paths
        The folders of the records. By default results/runs. New records go into the first.

    Returns
    -------
    Path
        The figure's file.
    """
    from benchmark.reporting.plate.writing import write_plate

    options = resolve_options(locals(), own=["results", "out"])
    wanted = {"split": split, "region": region, "average": average}
    folders = [Path(name) for name in listed(results)]
    images = listed(image)
    write_plate(fspath(db), listed(method), images, zoom, wanted, folders, Path(out), options)
    return Path(out)
