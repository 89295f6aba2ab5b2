"""The outcome of a search, and its file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmark.base.fingerprints import checked_fingerprints, pixel_digest
from benchmark.base.options import OBJECTIVES
from benchmark.settings.params import Params
from benchmark.settings.setting import Chosen, fixed
from benchmark.storage.formats import Finite, JsonFormat
from benchmark.storage.models import SHIPPED
from benchmark.storage.reading import reading
from databases.sample import Database, Fold
from methods.contract import PREPROCESS, Method
from methods.parameters import typed
from methods.registry import METHODS

SHIPPED_SEARCHES = SHIPPED / "tuned.json"
_LISTED = 6  # a label lists the values of a range up to this many


@dataclass(frozen=True)
class Best:
    parameters: Mapping[str, Any]
    scores: Mapping[str, Finite | None]  # on the searched images
    edges: Sequence[str]  # parameters whose best value ends its range
    converged: bool  # False if the search was stopped by its cap on rounds


@dataclass(frozen=True)
class FoldOutcome:
    training: Mapping[str, str]  # the fingerprint of each training image, by id
    searched: Sequence[str]  # the ids that candidates were ranked on
    fov_width: int  # their median
    candidates: int
    best: Sequence[Best]  # one for each preprocessing, the winner first
    profiles: Mapping[str, Sequence[tuple[Any, Finite]]] = field(default_factory=dict)

    def best_under(self, changes: Mapping[str, Any]) -> list[Best]:
        """Return the best settings, or only that under the preprocessing which `changes` sets."""
        wanted = changes.get(PREPROCESS)
        return [best for best in self.best if wanted in (None, best.parameters[PREPROCESS])]

    def remarks(self, best: Best) -> list[str]:
        subset = f"searched on {len(self.searched)} of {len(self.training)} training images"
        return [
            *([subset] if len(self.searched) < len(self.training) else []),
            *([] if best.converged else ["stopped at its cap on rounds"]),
            *(f"best {name} on the edge of its range" for name in best.edges),
        ]


@dataclass(frozen=True)
class Outcome:
    database: str
    location: str
    split: str
    method: str
    version: int | str
    objective: str
    request: Mapping[str, Any]  # the user's ranges, changes, limits and seed
    note: str
    folds: Sequence[FoldOutcome]
    created: str

    def restrictions(self) -> list[str]:
        """Return, in words, what the user held fixed or limited. Empty for the full search."""
        request, folds = self.request, self.folds
        found = [f"{name}={typed(value)}" for name, value in request.get("changes", {}).items()]
        for name, values in request.get("ranges", {}).items():
            many = f"{len(values)} values from {typed(values[0])} to {typed(values[-1])}"
            found.append(f"{name} in {typed(values) if len(values) <= _LISTED else many}")
        if request.get("random_start"):
            found.append(f"random start {request['seed']}")
        if not request.get("usual_limits"):
            if any(len(fold.searched) < len(fold.training) for fold in folds):
                found.append(f"max-images {request.get('max_images')}")
            if not all(best.converged for fold in folds for best in fold.best):
                found.append(f"max-rounds {request.get('max_rounds')}")
        return found

    def params(self, changes: Mapping[str, Any]) -> Params:
        """Return the origin of a row that takes this search's setting, with `changes` on top."""
        # The full search has the same best setting under the preprocessing that a row sets.
        same = f"{PREPROCESS}={changes.get(PREPROCESS)}"
        named = "; ".join(text for text in self.restrictions() if text != same)
        return Params("restricted" if named else "tuned", self.objective, named)

    def row_changes(self, changes: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return the changes that a row names, so that one setting always has one label.

        The preprocessing that the search was held to is a change; its other fixed values are not.
        """
        held = self.request.get("changes", {})
        own = {
            name: value
            for name, value in changes.items()
            if name not in held or typed(held[name]) != typed(value)
        }
        return {PREPROCESS: held[PREPROCESS], **own} if PREPROCESS in held else own

    def serving(self, fold: Fold) -> FoldOutcome | None:
        """Return a searched fold whose training images are all among those of `fold`."""
        allowed = {entry.id for entry in fold.train}
        return next((own for own in self.folds if allowed >= set(own.training)), None)

    def settings(
        self, method: type[Method], database: Database, changes: Mapping[str, Any]
    ) -> Chosen:
        settings, remarks = [], ["tuned on training images", self.note]
        for fold in filter(None, map(self.serving, database.folds)):
            best = fold.best_under(changes)[0]
            remarks += fold.remarks(best)
            settings.append((method(**best.parameters), list(fold.training.values())))
        origin = ", ".join(filter(None, dict.fromkeys(remarks)))
        chosen = [fixed(best, origin, changes, training) for best, training in settings]
        return self.params(changes), chosen


@dataclass(frozen=True)
class _Searches:
    format: int  # 1 has only the digests of the training images
    searches: Sequence[Outcome]
    fingerprints: list[str] = field(default_factory=list)


_FILE = JsonFormat(_Searches, 2, "search record", "Repeat the search, or delete its folder.")


def write_outcomes(path: Path, outcomes: Sequence[Outcome]) -> None:
    # Searches share their images, so folds name them by digest and each fingerprint is kept once.
    fingerprints = {
        item for outcome in outcomes for fold in outcome.folds for item in fold.training.values()
    }
    searches = [with_training(outcome, pixel_digest) for outcome in outcomes]
    _FILE.write(path, _Searches(_FILE.version, searches, sorted(fingerprints)))


def read_outcomes(path: Path) -> list[Outcome]:
    stored = _FILE.read(path)
    with reading(path, _FILE.kind, _FILE.remedy):
        by_digest = {pixel_digest(item): item for item in checked_fingerprints(stored.fingerprints)}
        complete = by_digest.__getitem__ if stored.format > 1 else str
        return [with_training(_checked(outcome), complete) for outcome in stored.searches]


def with_training(outcome: Outcome, convert: Callable[[str], str]) -> Outcome:
    """Return the outcome with each training image's fingerprint converted."""
    folds = [
        replace(fold, training={name: convert(item) for name, item in fold.training.items()})
        for fold in outcome.folds
    ]
    return replace(outcome, folds=folds)


def _checked(outcome: Outcome) -> Outcome:
    """Return the outcome after the checks that its types cannot express."""
    method = METHODS.get(outcome.method)
    if not (outcome.folds and all(fold.best and fold.training for fold in outcome.folds)):
        raise ValueError("it lacks a fold, or a fold's images or setting")
    if outcome.objective not in OBJECTIVES or "seed" not in outcome.request:
        raise ValueError("it lacks its objective or its seed")
    outcome.restrictions()
    for fold in outcome.folds:
        checked_fingerprints([*fold.training.values()])
        for best in fold.best:
            if PREPROCESS not in best.parameters or outcome.objective not in best.scores:
                raise ValueError("a setting lacks its preprocessing or its score")
            if method and method.agrees_with(outcome.version):
                method(**best.parameters)
    return outcome


def stored_outcomes(results: Path) -> list[Outcome]:
    """Return the searches below a results folder, newest first."""
    found = [
        search for path in sorted(results.rglob("search.json")) for search in read_outcomes(path)
    ]
    return sorted(found, key=lambda search: search.created, reverse=True)


def fullest_first(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """Return the full searches, then those under the study's limits, then the restricted ones."""
    return sorted(
        outcomes,
        key=lambda found: (bool(found.restrictions()), bool(found.request.get("usual_limits"))),
    )
