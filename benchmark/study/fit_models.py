"""Fit the models that ship: python -m benchmark.study.fit_models [METHOD...]

Only the two CC BY databases and the phantom are used, so that the models may be redistributed.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchmark.base.options import Options
from benchmark.execution.context import Context, open_context
from benchmark.execution.opening import open_databases
from benchmark.fitting.search.evaluation import Evaluator
from benchmark.fitting.training import Training
from benchmark.settings.setting import Setting, fixed, fov_width
from benchmark.settings.vessel_widths import shrunk, shrunk_mask
from benchmark.storage.models import SHIPPED, TrainedModel, write_model
from databases.catalog import BUILTIN
from databases.phantom import PhantomEntry
from databases.sample import Entry, Sample
from methods.contract import PREPROCESSINGS
from methods.networks.degradation import degraded
from methods.registry import METHODS
from methods.search_space import evenly
from methods.supervised import LongTrained, Supervised

# Classical models need few images, and so may still be scored on the test images of these splits.
SPLITS = {"chase": "first-n", "hrf": "standard"}
PHANTOMS = [PhantomEntry(seed) for seed in range(1001, 1009)]  # not the eyes of `--db phantom`
SECOND_STAGE = {"steps": 6000, "patch": 96, "degraded": 2, "learning_rate": 0.003}
PILOT = {"steps": 2500, "patch": 96, "degraded": 2}  # minutes on one core
WIDEST = 760  # px of FOV; the network works on less, and degrading a larger picture takes long
THRESHOLDS = evenly(0.05, 0.95, 0.05)


def fit_classical(method: type[Supervised], context: Context) -> None:
    entries = [entry for name, split in SPLITS.items() for entry in _fold(name, split)[0]]
    for number, variant in enumerate(method.shipped_variants):
        anchors = tuple(
            (BUILTIN[name].fov_width, method(**variant).scaled(method.presets[name].ratio))
            for name in SPLITS
        )
        for preprocess in PREPROCESSINGS:
            setting = Setting(method, "", anchors, {"preprocess": preprocess})
            model = Training(
                setting, entries, "8 images of CHASE_DB1 and 15 of HRF", context
            ).model()
            write_model(model, SHIPPED / f"{method.name}-{preprocess}-{number}.npz")


def fit_network(method: type[LongTrained], context: Context) -> None:
    """Train on clean photographs, fine-tune with degraded copies too, and average the two."""
    from methods.networks.loop import halfway

    real = {name: [entry for part in _fold(name, None) for entry in part] for name in SPLITS}
    entries = [*(entry for part in real.values() for entry in part), *PHANTOMS]
    for number, variant in enumerate(method.shipped_variants):
        source = "all of CHASE_DB1 and HRF, and 8 phantoms"
        first = Training(fixed(method(**variant)), entries, source, context).model()
        second = fixed(method(**{**variant, **SECOND_STAGE}))
        model = Training(second, entries, source, context, initial=first).model()
        model = replace(model, arrays=halfway(first.arrays, model.arrays), trained_on=source)
        threshold = threshold_for_other_cameras(method(**{**variant, **PILOT}), real, context)
        write_model(as_shipped(model, threshold), SHIPPED / f"{method.name}-{number}.npz")


def as_shipped(model: TrainedModel, threshold: float) -> TrainedModel:
    """Halve the convolutions' weights in size: only --init reads them, and the graph runs."""
    arrays = {
        name: array.astype(np.float16) if array.ndim == 4 else array
        for name, array in model.arrays.items()
    }
    return replace(model, arrays=arrays, parameters={**model.parameters, "threshold": threshold})


def reduced(sample: Sample) -> Sample:
    """Return the sample with a FOV of at most `WIDEST` pixels."""
    if (ratio := WIDEST / fov_width(sample.fov)) >= 1:
        return sample
    fov, reference = (shrunk_mask(mask, ratio) for mask in (sample.fov, sample.reference))
    return Sample(sample.id, shrunk(sample.image, ratio), fov, reference, None)


@dataclass(frozen=True)
class DegradedEntry:
    """An entry whose photograph has random faults, always the same ones."""

    clean: Entry
    id: str
    subject: str = ""
    group: str = ""

    def size(self) -> tuple[int, int]:
        height, width = self.load().fov.shape
        return width, height

    def load(self) -> Sample:
        sample, rng = reduced(self.clean.load()), np.random.default_rng(list(self.id.encode()))
        return replace(sample, id=self.id, image=degraded(sample.image, sample.fov, rng))


def threshold_for_other_cameras(
    pilot: LongTrained, real: Mapping[str, Sequence[Entry]], context: Context
) -> float:
    """Return the threshold with the best mean F1 on cameras that a pilot network never saw.

    A pilot is trained without each database. It is scored on that database, clean and degraded,
    and on ARIA's training images.
    """
    lines = []
    for name, left_out in real.items():
        training = [*(entry for other in real if other != name for entry in real[other]), *PHANTOMS]
        scored: dict[str, Sequence[Entry]] = {
            name: left_out,
            f"degraded {name}": [DegradedEntry(entry, f"{entry.id}-bad") for entry in left_out],
            "aria": _fold("aria", None)[0],
        }
        for label, entries in scored.items():
            evaluate = Evaluator(label, f"all but {name}", entries, training, THRESHOLDS, context)
            lines.append([scores.f1 for scores in evaluate([pilot], f"thresholds on {label}")[0]])
            context.say(f"F1 on {label}: {', '.join(f'{f1:.1f}' for f1 in lines[-1])}")
    means = np.mean(lines, axis=0)
    context.say(f"Best mean F1: {means.max():.2f}, at {THRESHOLDS[means.argmax()]}")
    return THRESHOLDS[int(means.argmax())]


def _fold(name: str, split: str | None) -> tuple[tuple[Entry, ...], tuple[Entry, ...]]:
    fold = open_databases([name], Options(split=split))[0].folds[0]
    return fold.train, fold.test


def main() -> None:
    with open_context(Options()) as context:
        for method in (METHODS[name] for name in sys.argv[1:] or METHODS):
            if issubclass(method, LongTrained):
                fit_network(method, context)
            elif issubclass(method, Supervised):
                fit_classical(method, context)


if __name__ == "__main__":
    main()
