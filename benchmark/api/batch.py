"""`segment_files`, which is the command `segment`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from benchmark.api.signatures import public
from benchmark.base.options import Name, listed

if TYPE_CHECKING:
    import pandas as pd

    from benchmark.batch.batching import Tally
    from benchmark.settings.setting import MethodName


def _status_rows(tally: Tally) -> pd.DataFrame:
    import pandas as pd

    from benchmark.storage.spreadsheet import original_text

    text = dict.fromkeys(["input", "name", "reason"], original_text)
    numbers = {str(name): [""] for name in pd.read_csv(tally.table, nrows=0) if name not in text}
    return pd.read_csv(tally.table, converters=text, keep_default_na=False, na_values=numbers)


@public(_status_rows)
def segment_files(
    images: Name | Sequence[Name],
    out: Name,
    method: MethodName | None = None,
    *,
    params: Name = "published",
    objective: str = "acc",
    model: Name | None = None,
    save: str | Sequence[str] = (),
    jobs: int | None = None,
    progress: bool = False,
    **parameters: object,
) -> Tally:
    """Segment unlabelled images. The same command resumes, and redoes only what changed.

    Parameters
    ----------
    images : path or list of paths
        Image files, or folders of them.
    out : path
        The folder for the masks and the status rows.
    method : str or function, optional
        By default the shipped network, compact.
    params : str or path
        The setting: published, predicted, or a saved setting's file.
    model : path, optional
        Use this model instead of the shipped one.
    save : str or list of str
        Also save scores, fov, overlays, or all.

    Returns
    -------
    pandas.DataFrame
        The status rows. An image that fails is a row, not an exception.
    """
    from benchmark.batch.batching import run_batch
    from benchmark.batch.segmenting import SegmentTask
    from benchmark.running.segmenter import make_segmenter

    task = SegmentTask(make_segmenter(method, parameters, params, model, objective), listed(save))
    return run_batch(task, [Path(name) for name in listed(images)], Path(out), jobs, not progress)
