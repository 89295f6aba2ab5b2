"""The test itself: two regions, two kinds of average, and the verdict that they add up to."""

from dataclasses import dataclass
from os import PathLike, fspath

from benchmark.analysis.auditing import bounds
from benchmark.analysis.auditing.bounds import Range
from benchmark.analysis.auditing.census import Census, take_census
from benchmark.analysis.auditing.reported import Reported, Typed, read_scores
from benchmark.base.errors import BenchmarkError, require_count, require_known
from benchmark.base.options import REGIONS

# Percent of the area. Our estimates and published masks differ by under half of this.
FOV_MARGIN = 2.0
_VERDICTS = {REGIONS: "both", ("fov",): "fov", ("frame",): "frame", (): "neither"}


@dataclass(frozen=True)
class Case:
    """One way to have scored. Ranges are (least, greatest), in percent."""

    region: str  # "fov" or "frame"
    average: str  # "pooled" or "images"
    acc: Range  # what Sn and Sp allow
    possible: bool  # whether the reported Acc reaches that range
    f1: Range | None = None  # the same for F1, if it is reported and the counts are pooled
    f1_possible: bool | None = None


@dataclass(frozen=True)
class Audit:
    """The result of an audit. Scores, tolerances, shares and the margin are in percent."""

    verdict: str  # where the scores are possible: "fov", "frame", "both" or "neither"
    database: str
    split: str | None  # None for all images, and for an unknown choice among them
    images: int
    chosen_from: int  # more than `images` if the choice is unknown
    reference: str
    fov: str  # "database" or "estimated"
    fov_margin: float
    note: str
    reported: dict[str, float]
    tolerances: dict[str, float]
    cases: tuple[Case, ...]
    vessel_shares: dict[str, Range]  # by region
    implied_shares: dict[str, float | None]  # by Acc and by F1, each with Sn and Sp, if pooled


def audit(
    db: str | PathLike[str],
    acc: Typed,
    sn: Typed,
    sp: Typed,
    *,
    f1: Typed | None = None,
    tolerance: Typed | None = None,
    split: str | None = None,
    images: str = "test",
    test_images: int | None = None,
    fov_margin: float | None = None,
    progress: bool = False,
) -> Audit:
    """`benchmark audit`: whether the scores are possible inside the FOV or on the whole frame.

    Scores are all fractions or all percent. Their last digit sets the tolerance, so give strings
    to keep trailing zeros: "0.7760". A failure rules a protocol out; a pass proves little.
    """
    typed = {"acc": acc, "sn": sn, "sp": sp} | ({} if f1 is None else {"f1": f1})
    scores = read_scores(typed, tolerance)
    if fov_margin is not None and not 0 <= fov_margin <= 50:
        raise BenchmarkError(f"--fov-margin {fov_margin} is not valid: give 0 to 50, in percent.")
    census = take_census(fspath(db), _split(split, images, test_images), quiet=not progress)
    size = test_images or len(census.images)
    if size > len(census.images):
        raise BenchmarkError(
            f"--test-images {size} is more than {census.database} has: "
            f"give at most {len(census.images)}."
        )
    if fov_margin is None:
        fov_margin = FOV_MARGIN if census.fov == "estimated" else 0.0
    margins = {"fov": fov_margin / 100, "frame": 0}
    cases = [
        case for region in REGIONS for case in _cases(scores, census, region, size, margins[region])
    ]
    return Audit(
        verdict=_VERDICTS[tuple(dict.fromkeys(case.region for case in cases if case.possible))],
        database=census.database,
        split=census.split,
        images=int(size),
        chosen_from=len(census.images),
        reference=census.reference,
        fov=census.fov,
        fov_margin=fov_margin,
        note=census.note,
        reported={name: _percent(score.value) for name, score in scores.items()},
        tolerances={name: _percent(score.tolerance) for name, score in scores.items()},
        cases=tuple(cases),
        vessel_shares={
            region: _percents(bounds.pooled_shares(census.pixels(region), size))
            for region in REGIONS
        },
        implied_shares=_implied_shares(scores),
    )


def _split(split: str | None, images: str, test_images: int | None) -> str | None:
    """Return the split whose test images count, or None if all images do."""
    require_known("choice of images", images, ("test", "all"))
    require_count("--test-images", test_images, 1)
    if images == "test" and test_images is None:
        return split or "standard"
    if split:
        other = "--images all" if test_images is None else "--test-images"
        raise BenchmarkError(f"--split and {other} both say which images count. Give one of them.")
    return None


def _cases(
    scores: dict[str, Reported], census: Census, region: str, size: int, margin: float
) -> tuple[Case, Case]:
    pixels, sn, sp = census.pixels(region), scores["sn"].ends, scores["sp"].ends
    shares = bounds.pooled_shares(pixels, size, margin)
    pooled, mean = bounds.pooled_acc(shares, sn, sp), bounds.mean_acc(pixels, size, sn, sp, margin)
    f1 = bounds.pooled_f1(shares, sn, sp)
    extension = (_percents(f1), scores["f1"].reaches(*f1)) if "f1" in scores else (None, None)
    return (
        Case(region, "pooled", _percents(pooled), scores["acc"].reaches(*pooled), *extension),
        Case(region, "images", _percents(mean), scores["acc"].reaches(*mean)),
    )


def _implied_shares(scores: dict[str, Reported]) -> dict[str, float | None]:
    solvers = {"acc": bounds.share_from_acc, "f1": bounds.share_from_f1}
    shares = {
        name: solve(scores[name].value, scores["sn"].value, scores["sp"].value)
        for name, solve in solvers.items()
        if name in scores
    }
    return {name: share and _percent(share) for name, share in shares.items()}


def _percent(fraction: float) -> float:
    return round(100 * fraction, 12)  # 94.42, not 94.42000000000002


def _percents(fractions: Range) -> Range:
    return _percent(fractions[0]), _percent(fractions[1])
