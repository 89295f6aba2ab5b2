"""Where a row's parameters and model come from, and the label that tables derive from that."""

import re
from dataclasses import dataclass
from functools import cache

UNTRAINED = "none"  # as `trained_on`: the method of outside predictions was fitted on no images
_OBJECTIVES = {"acc": "Acc", "auc": "AUC", "mcc": "MCC"}
# By kind. Records store the label and their identity covers it, so these words are a format.
_LABELS = {
    "published": "published",
    "tuned": "tuned for {objective}",
    "restricted": "tuned for {objective} (restricted: {restriction})",
    "predicted": "predicted for {objective}",
    "from_images": "predicted for {objective}, without labels or angle",
    "unchanged": "drive's tuned setting, unchanged",
    "in_proportion": "drive's tuned setting, scaled by FOV width",
    "outside": "outside predictions",
    "thresholded": "outside predictions, threshold for {objective}",
    "saved": "{file}",
    "none": "",  # the second observer
}


@dataclass(frozen=True)
class Params:
    """What --params, --objective, --train-db, --model and --init said."""

    kind: str = "none"  # a key of _LABELS
    objective: str = ""
    restriction: str = ""  # what the user held fixed or limited in the search
    file: str = ""  # a saved setting's name, and its digest in brackets
    trained_on: str = ""  # a database other than the scored one, any other name, or UNTRAINED
    model: str = ""  # "shipped", or the start of a given model's digest
    initial: str = ""  # the same, for the model that was fine-tuned

    @property
    def label(self) -> str:
        fields = vars(self) | {"objective": _OBJECTIVES.get(self.objective)}
        label = _LABELS[self.kind].format_map(fields)
        if self.trained_on:
            label += f", from {self.trained_on}"
        if self.model:
            label += ", shipped model" if self.model == "shipped" else f", model {self.model}"
        if self.initial:
            label += f", fine-tuned from {self.initial}"
        return label


PUBLISHED_PARAMS = Params("published")
TUNED_FOR_ACC = Params("tuned", "acc")
PREDICTED_FOR_ACC = Params("predicted", "acc")
# The study's other ways to set a method for a database that it was never tuned on.
PREDICTION_RIVALS = (Params("from_images", "acc"), Params("unchanged"), Params("in_proportion"))


@cache
def read_label(label: str) -> Params:
    """Return the `Params` that have this label. Only the reader of records needs it."""
    fields = {
        "objective": f"(?P<objective>{'|'.join(_OBJECTIVES.values())})",
        "restriction": "(?P<restriction>.+?)",
        "file": r"(?P<file>.+? \([0-9a-f]{6}\))",
    }
    ending = (
        "(, from (?P<trained_on>.+?))?(, (?P<shipped>shipped) model|, model (?P<model>[0-9a-f]+))?"
        "(, fine-tuned from (?P<initial>shipped|[0-9a-f]+))?"
    )
    for kind, template in _LABELS.items():
        start = re.sub("[()]", r"\\\g<0>", template).format_map(fields)
        if match := re.fullmatch(start + ending, label, re.DOTALL):
            found = match.groupdict("")
            found["objective"] = found.get("objective", "").lower()
            found["model"] += found.pop("shipped")
            return Params(kind, **found)
    return Params("saved", file=label)
