"""The scores by name. A new score is a function of a `Prediction`, and a line in `EXTRA_SCORES`."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from benchmark.scoring import extras
from benchmark.scoring.counts import SCORE_TITLES
from benchmark.scoring.extras import Prediction
from benchmark.scoring.ranking import Ranking
from methods.arrays import Mask


class Score(NamedTuple):
    """A score that `--extras` computes per image, and that tables average over images."""

    title: str
    compute: Callable[[Prediction], float | None]  # None where it is undefined
    ranked: bool = False  # whether the highest is the best, so that tables mark it
    needs_score_map: bool = False
    version: int = 1  # raise it with the definition, so that cached values are computed again
    citation: str = ""


_CL_DICE = "doi:10.1109/CVPR46437.2021.01629"
_AUPRC = "doi:10.1371/journal.pone.0118432"
_USUAL_CITATIONS = {
    "mcc": "doi:10.1016/0005-2795(75)90109-9",
    "auc": "doi:10.1148/radiology.143.1.7063747",
    "f1": "doi:10.2307/1932409",
} | dict.fromkeys(["sn", "sp"], "doi:10.1136/bmj.308.6943.1552")

EXTRA_SCORES = {
    "cldice": Score("clDice", extras.cl_dice, ranked=True, citation=_CL_DICE),
    "thin_sn": Score("Thin Sn", extras.thin_sensitivity),
    "components": Score("Excess parts", extras.excess_components),
    "precision": Score("Precision", extras.precision),
    "auprc": Score(
        "AUPRC", extras.average_precision, ranked=True, needs_score_map=True, citation=_AUPRC
    ),
}


def extra_titles() -> dict[str, str]:
    """Return the title of each extra score that a record may hold, by name."""
    titles = {name: score.title for name, score in EXTRA_SCORES.items()}
    # Format 1 took skeletons by another thinning, which gives about half a point less.
    return titles | {"cldice_format1": "clDice (0.2.0)"}


def score_titles() -> dict[str, str]:
    return SCORE_TITLES | extra_titles()


def score_citation(name: str) -> str:
    extra = EXTRA_SCORES.get(name.removesuffix("_format1"))
    return extra.citation if extra else _USUAL_CITATIONS.get(name, "")


def is_ranked(name: str) -> bool:
    """Whether the highest value is the best. Sn, Sp and the like trade against each other."""
    extra = EXTRA_SCORES.get(name)
    return extra.ranked if extra else name in ("mcc", "acc", "auc", "f1")


def extra_scores(
    mask: Mask,
    reference: Mask,
    region: Mask,
    thin_width: float,
    ranking: Ranking | None,
    label_facts: dict[Hashable, Any] | None = None,
) -> dict[str, float | None]:
    """Return every extra score of one image. `ranking` is None for a mask without a score map.

    `label_facts` keeps what depends on the label alone, for further masks of the same image.
    """
    facts = {} if label_facts is None else label_facts
    prediction = Prediction(mask & region, reference & region, region, thin_width, ranking, facts)
    values = {
        name: None if score.needs_score_map and not ranking else score.compute(prediction)
        for name, score in EXTRA_SCORES.items()
    }
    # JSON cannot hold numpy's numbers.
    return {name: np.asarray(value).item() for name, value in values.items()}


def of_masks_alone() -> dict[str, None]:
    """Return None for each extra score that needs a score map."""
    return {name: None for name, score in EXTRA_SCORES.items() if score.needs_score_map}


def extra_versions() -> str:
    """Return a text that changes when an extra score is added or redefined."""
    return " ".join(f"{name}:{score.version}" for name, score in EXTRA_SCORES.items())
