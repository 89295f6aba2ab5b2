"""An audit in words: its four cases, its verdict, and what that does and does not prove."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from benchmark.analysis.auditing.bounds import Range
from benchmark.analysis.auditing.verdict import Audit, Case
from benchmark.base.errors import require_known
from benchmark.reporting.markup import RENDERERS, Table
from benchmark.scoring.counts import SCORE_TITLES

VERDICT_TITLES = {"fov": "FOV", "frame": "whole frame", "both": "both", "neither": "neither"}
_MEANINGS = {
    "fov": "consistent with scoring inside the FOV, and impossible on the whole frame",
    "frame": "consistent with scoring on the whole frame, and impossible inside the FOV",
    "both": "consistent with scoring inside the FOV, and with scoring on the whole frame",
    "neither": "impossible inside the FOV, and impossible on the whole frame",
}
_AVERAGES = {"pooled": "pooled", "images": "mean over images"}


def render_audit(audit: Audit, form: str) -> str:
    require_known("format of an audit", form, [*RENDERERS, "json"])
    if form == "json":
        return json.dumps(asdict(audit) | {"notes": list(_notes(audit))}, indent=1) + "\n"
    scores = ", ".join(
        f"{SCORE_TITLES[name]} {value:.10g} ± {audit.tolerances[name]:.3g}"
        for name, value in audit.reported.items()
    )
    header = ["Region", "Average", "Possible", "Acc that Sn and Sp allow"]
    header += ["F1 that they allow", "F1 fits"] if "f1" in audit.reported else []
    rows = [_cells(case)[: len(header)] for case in audit.cases]
    title = f"{audit.database}, {_images(audit)}: {scores} (percent)"
    return RENDERERS[form](Table(title, header, rows, 3, list(_notes(audit))))


def _images(audit: Audit) -> str:
    if audit.images < audit.chosen_from:
        return f"any {audit.images} of {audit.chosen_from} images"
    if audit.split:
        plural = "" if audit.images == 1 else "s"
        return f"{audit.images} test image{plural} of the {audit.split} split"
    return f"all {audit.images} images"


def _cells(case: Case) -> list[str]:
    answers = {True: "yes", False: "no", None: ""}
    return [
        *(VERDICT_TITLES[case.region], _AVERAGES[case.average]),
        *(answers[case.possible], _span(case.acc)),
        *(_span(case.f1) if case.f1 else "", answers[case.f1_possible]),
    ]


def _span(ends: Range, decimals: int = 3) -> str:
    return " to ".join(dict.fromkeys(f"{end:.{decimals}f}" for end in ends))


def _notes(audit: Audit) -> Iterator[str]:
    yield f"Verdict: {VERDICT_TITLES[audit.verdict]}. The scores are {_MEANINGS[audit.verdict]}."
    yield (
        "A failure proves that the scores did not come from these images and labels "
        f"(observer {audit.reference}, native resolution) in that region. It does not say why."
    )
    yield (
        "A pass proves little, least of all for the mean over images, whose extremes need an Sn "
        "of 0 on some images and of 100 on the others."
    )
    if audit.images < audit.chosen_from:
        yield (
            f"Each range spans the exact extremes over all choices of {audit.images} images: "
            "a failure holds for every choice, while a pass may hold for few, or fall between two."
        )
    if audit.fov == "estimated" or audit.fov_margin:
        masks = "our estimates" if audit.fov == "estimated" else "the database's own"
        yield (
            f"The FOV masks are {masks}, and a paper's may differ: the FOV ranges allow for masks "
            f"up to {audit.fov_margin:g} % larger or smaller in area (--fov-margin)."
        )
    if audit.note:
        yield f"The counts are those of an incomplete or altered copy: {audit.note}."
    if "f1" in audit.reported:
        by_acc, by_f1 = (
            "none" if share is None else f"{share:.2f} %" for share in audit.implied_shares.values()
        )
        fov, frame = (_span(shares, 2) for shares in audit.vessel_shares.values())
        yield (
            "F1 is only indicative: it presumes pooled counts and is no part of the verdict. "
            f"The share of vessel that Acc implies is {by_acc}, and that F1 implies {by_f1}; "
            f"the labels have {fov} % in the FOV and {frame} % on the whole frame."
        )
