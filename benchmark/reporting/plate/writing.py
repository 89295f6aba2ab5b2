"""From the names that a user gives to the plate on disk."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import matplotlib.style

from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.options import Options
from benchmark.execution.context import open_context
from benchmark.reporting.figures import figure_bytes, require_figure_name
from benchmark.reporting.plate.choosing import plate_records
from benchmark.reporting.plate.drawing import Strip, lay_out, paint_panels
from benchmark.reporting.plate.zooming import Zoom, read_zoom
from benchmark.reporting.references import method_name
from benchmark.reporting.repeating import (
    Repeat,
    Repeater,
    UnrepeatableError,
    best_first,
    is_outside,
    load_once,
)
from benchmark.reporting.summary import setting_name
from benchmark.reporting.tables import percent
from benchmark.running.outside.given import IN_MEMORY
from benchmark.running.outside.trial import PredictionTrial
from benchmark.storage.files import write_file
from benchmark.storage.records import Record
from databases.files import FileEntry

_MOST_PANELS = 120  # more are unreadable on a page, and slow


def write_plate(
    database: str,
    names: Sequence[str],
    images: Sequence[str],
    zoom: object,
    wanted: Mapping[str, str | None],
    results: Sequence[Path],
    out: Path,
    options: Options,
) -> None:
    """Write the plate. `wanted` holds the split, region and average, where the user gave them."""
    require_figure_name(out)
    if out.is_dir():
        raise BenchmarkError(f"{out} is a folder. Give a file, as in --out {out / 'errors.pdf'}.")
    if not (names and results):
        raise BenchmarkError("Name at least one method, and one results folder.")
    if (len(names) + 2) * (len(images) or 3) > _MOST_PANELS:
        raise BenchmarkError(f"A figure has at most {_MOST_PANELS} panels. Name fewer images.")
    inset = read_zoom(zoom)
    records = plate_records(names, database, wanted, results, replace(options, results=results[0]))
    chosen = _choose_images(records, images)
    repeater = Repeater(results, names, options.data)
    rows = [
        (title, [(record, _repeat(repeater, record, image_id)) for record in records])
        for image_id, title in chosen.items()
    ]
    if out.is_file() and any(map(out.samefile, _inputs(records, repeater))):
        raise BenchmarkError(f"{out} is an image, label or prediction. Give another --out.")
    with open_context(options) as context:
        strips = dict(context.map("figure", partial(_strip, inset), rows))
    titles = ["Photograph", "Label", *(_column_title(record, records) for record in records)]
    form = out.suffix[1:].lower()
    # A user's own settings, such as LaTeX for all text, would take names for markup.
    with matplotlib.style.context("default"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        remark = "MCC on the whole frame" * (records[0].protocol.region != "fov")
        figure = lay_out(titles, [strips[position] for position in range(len(rows))], remark)
        content = figure_bytes(figure, form, round(figure.dpi))
    if form != "svg" and any("Glyph" in str(warning.message) for warning in caught):
        context.say("The figure's font lacks letters of some names: end --out in .svg.")
    write_file(out, content)


def _choose_images(records: Sequence[Record], images: Sequence[str]) -> dict[str, str]:
    """Return the title of each row, by its image's id. An id wins over a rank of that name."""
    ids = best_first(records)
    ranks = {"best": ids[0], "median": ids[len(ids) // 2], "worst": ids[-1]}
    if not images and len(ids) < len(ranks):
        return {image_id: image_id for image_id in ids}
    titles = {}
    for name in images or ranks:
        require_known("scored image", name, [*sorted(ids), *ranks])
        is_id = bool(images) and name in ids
        image_id = name if is_id else ranks[name]
        titles[image_id] = image_id if is_id else f"{name.capitalize()}: {image_id}"
    return titles


def _column_title(record: Record, records: Sequence[Record]) -> str:
    """Return the method's name, and its setting unless that goes without saying."""
    is_alone = [other.method for other in records].count(record.method) == 1
    setting, seed = setting_name(record), record.contender.seed
    is_plain = is_alone and setting in ("published", "default")
    lines = method_name(record), "" if is_plain else setting, f"seed {seed}" if seed else ""
    return "\n".join(filter(None, lines))


def _inputs(records: Sequence[Record], repeater: Repeater) -> Iterator[Path]:
    """Yield the database's files and the predictions, which the figure must not replace."""
    first = records[0]
    for fold in repeater.database(first.protocol, first.provenance.get("split_file", "")).folds:
        for entry in (*fold.train, *fold.test):
            if isinstance(entry, FileEntry):
                yield from filter(None, [entry.image, entry.label, entry.label2, entry.fov])
    for record in filter(is_outside, records):
        with suppress(UnrepeatableError):  # files of images that are not drawn may be gone
            for repeat in repeater.repeats(record, record.images):
                if isinstance(repeat.trial, PredictionTrial):
                    yield Path(str(repeat.trial.predictions[repeat.entry.id]))


def _repeat(repeater: Repeater, record: Record, image_id: str) -> Repeat:
    try:
        return repeater.repeats(record, [image for image in record.images if image.id == image_id])[
            0
        ]
    except UnrepeatableError as reason:
        raise _refusal(record, reason) from reason


def _strip(zoom: Zoom | None, row: tuple[str, Sequence[tuple[Record, Repeat]]]) -> Strip:
    title, cells = row
    masks, load = [], load_once()
    for record, repeat in cells:
        try:
            sample, mask, region = repeat.run(load)
        except UnrepeatableError as reason:
            raise _refusal(record, reason) from reason
        masks.append(mask)
    captions = ["", "", *(f"MCC {percent(repeat.recorded.scores.mcc)}" for _, repeat in cells)]
    return Strip(title, paint_panels(sample, masks, region, zoom), captions)


def _refusal(record: Record, reason: UnrepeatableError) -> BenchmarkError:
    if not is_outside(record):
        remedy = "A record holds counts, not masks: repeat its run, or name another row."
    elif (folder := record.provenance["predictions"]) != IN_MEMORY:
        remedy = f"They were scored from {folder}: restore them, or score them where they are now."
    else:
        remedy = "Save them in a folder, and score that."
    name = f"{record.method} ({record.label})" if record.label else record.method
    return BenchmarkError(f"Cannot draw {name}: {reason}. {remedy}")
