"""The guard against scoring an image that trained or tuned the method."""

from collections.abc import Collection, Sequence

from benchmark.context import Context
from benchmark.errors import BenchmarkError
from benchmark.planning import Plan
from databases.sample import Database, Entry


def refuse_overlap(plan: Plan, database: Database, context: Context) -> None:
    """Judged by decoded pixels, so a renamed or converted copy of an image counts as that image."""
    for fold, setting in zip(database.folds, plan.settings, strict=True):
        seen = set(setting.training) | set(plan.model.training if plan.model else ())
        if plan.trains:
            entries = plan.source.training_entries if plan.source else fold.train
            seen |= {one.pixels for one in context.fingerprints(entries)}
        _refuse_seen(seen, fold.test, plan.contender.method, database, context)


def refuse_duplicates(database: Database, method: str, context: Context) -> None:
    for fold in database.folds:
        seen = {one.pixels for one in context.fingerprints(fold.train)}
        _refuse_seen(seen, fold.test, method, database, context)


def _refuse_seen(
    seen: Collection[str], test: Sequence[Entry], method: str, database: Database, context: Context
) -> None:
    for entry, image in zip(test, context.fingerprints(test), strict=True) if seen else ():
        if image.pixels in seen:
            raise BenchmarkError(
                f"Image {entry.id} of {database.name} is among the images that train or tune "
                f"{method}, so it cannot be scored. Use another split, model or setting, or "
                "remove the duplicate."
            )
