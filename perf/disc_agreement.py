"""How well estimated optic discs agree with annotations, as a Markdown table.

python -m perf.disc_agreement ANNOTATIONS.csv [--data DIR]

The file holds the discs of HRF's two experts: image,A_y,A_x,A_diameter,B_y,B_x,B_diameter.
"""

import argparse
import csv
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean, median

from databases.catalog import BUILTIN, default_data_dir, is_present, open_database
from databases.errors import DataError
from databases.sample import Database, Entry
from methods.optic_disc import Disc, find_disc

DRIVE_DIAMETER = 86  # pixels; the mean of unofficial disc masks of all 40 images
WRONG_ANNOTATIONS = {("02_dr", "A"), ("02_g", "B")}  # image, expert; wrong as published
COLUMNS = (
    "Database",
    "Images",
    "Discs found",
    "Median diameter (px)",
    "Annotated (px)",
    "Difference",
    "Centres inside the annotated disc",
)


def read_annotations(path: Path) -> dict[str, Disc]:
    with path.open(newline="", encoding="utf-8") as file:
        return {row["image"]: mean_disc(row) for row in csv.DictReader(file)}


def mean_disc(row: Mapping[str, str]) -> Disc:
    experts = [expert for expert in "AB" if (row["image"], expert) not in WRONG_ANNOTATIONS]
    return Disc(*(mean(float(row[f"{e}_{field}"]) for e in experts) for field in Disc._fields))


def parts(database: Database) -> dict[str, Sequence[Entry]]:
    """The images on which the estimator's constants were chosen, and the rest."""
    training = database.folds[0].train
    seen = {entry.id for entry in training}
    others = [entry for entry in database.test_entries.values() if entry.id not in seen]
    return {"first fold's training": training, "others": others}


def found_discs(entries: Sequence[Entry]) -> dict[str, Disc]:
    samples = (entry.load() for entry in entries)
    return {sample.id: disc for sample in samples if (disc := find_disc(sample.image, sample.fov))}


def is_inside(disc: Disc, annotated: Disc) -> bool:
    return math.hypot(disc.x - annotated.x, disc.y - annotated.y) < annotated.diameter / 2


def figures(name: str, entries: Sequence[Entry], hrf: Mapping[str, Disc]) -> list[str]:
    """The cells of a row from "Discs found" on, as far as they are known."""
    discs = found_discs(entries)
    cells = [f"{len(discs)} of {len(entries)}"]
    if not discs:
        return cells
    diameter = median(disc.diameter for disc in discs.values())
    cells.append(f"{diameter:.0f}")
    if name == "drive":
        cells += [f"{DRIVE_DIAMETER}", f"{diameter / DRIVE_DIAMETER - 1:+.1%}"]
    if name == "hrf":
        annotated = median(hrf[entry.id].diameter for entry in entries)
        hits = sum(is_inside(disc, hrf[image]) for image, disc in discs.items())
        cells += [f"{annotated:.0f}", f"{diameter / annotated - 1:+.1%}"]
        cells.append(f"{hits / len(entries):.0%} ({hits} of {len(entries)})")
    return cells


def print_row(*cells: str) -> None:
    print("|", " | ".join([*cells, *[""] * (len(COLUMNS) - len(cells))]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("annotations", type=Path, help="HRF's disc centres and diameters")
    parser.add_argument(
        "--data", type=Path, default=default_data_dir(), help="holds HRF/ and so on"
    )
    options = parser.parse_args()
    try:
        hrf = read_annotations(options.annotations)
    except (OSError, KeyError, TypeError, ValueError) as error:
        parser.error(f"cannot read {options.annotations} ({error!r}); --help gives its columns")
    present = [name for name in BUILTIN if is_present(name, options.data)]
    try:
        databases = {name: open_database(name, options.data) for name in present}
    except DataError as error:
        parser.error(str(error))
    if "hrf" in databases:
        images = {entry.id for entries in parts(databases["hrf"]).values() for entry in entries}
        if missing := images - hrf.keys():
            parser.error(f"{options.annotations} has no row for {min(missing)}")

    print_row(*COLUMNS)
    print_row(*["---"] * len(COLUMNS))
    for name in BUILTIN:
        if name not in databases:
            print_row(name, "missing")
            continue
        for part, entries in parts(databases[name]).items():
            print_row(name, part, *figures(name, entries, hrf))
    for name, database in databases.items():
        if database.note:
            print(f"\n{name}: {database.note}.")


if __name__ == "__main__":
    main()
