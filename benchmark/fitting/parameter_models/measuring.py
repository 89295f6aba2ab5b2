"""The predictors of a database's labelled images."""

from collections.abc import Sequence
from functools import partial

from benchmark.base.digests import value_digest
from benchmark.base.errors import BenchmarkError
from benchmark.execution.caching import Computed, Job, cached_map
from benchmark.execution.context import Context
from benchmark.fitting.parameter_models.predictors import PictureFacts, measure_picture, summarise
from benchmark.settings.vessel_widths import VERSION
from databases.catalog import BUILTIN
from databases.sample import Database, Entry

_VERSIONS = {"widths": VERSION, "disc": 1}  # raise one, and stored facts are measured again


def facts_of(entries: Sequence[Entry], database: Database, context: Context) -> list[PictureFacts]:
    """Return what each labelled image shows, from the cache where it is known."""
    keys = [value_digest(_VERSIONS, image.data) for image in context.fingerprints(entries)]
    jobs = [
        Job(entry.id, partial(_measure, entry, key), [key])
        for entry, key in zip(entries, keys, strict=True)
    ]
    results = cached_map(context, f"{database.name}: predictors", database.name, jobs)
    return [PictureFacts(*facts) for result in results for facts in result.values.values()]


def predictors_of(
    entries: Sequence[Entry], database: Database, context: Context
) -> dict[str, float]:
    predictors = summarise(facts_of(entries, database, context), camera_angle(database))
    if not predictors:
        raise BenchmarkError(
            f"No vessel can be measured in the training images of {database.name}, so no setting "
            "can be predicted. Check the images, or use --params published."
        )
    return predictors


def camera_angle(database: Database) -> float | None:
    return BUILTIN[database.name].angle if database.builtin and database.name in BUILTIN else None


def _measure(entry: Entry, key: str, known: frozenset[str]) -> Computed:
    sample = entry.load()
    return Computed({key: measure_picture(sample.image, sample.fov, sample.reference)})
