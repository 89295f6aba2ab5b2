"""The predictors of a database's labelled images."""

from collections.abc import Sequence

from benchmark.base.digests import value_digest
from benchmark.base.errors import BenchmarkError
from benchmark.execution.context import Context
from benchmark.fitting.parameter_models.predictors import PictureFacts, measure_picture, summarise
from benchmark.settings.vessel_widths import VERSION
from databases.catalog import BUILTIN
from databases.sample import Database, Entry

_VERSIONS = {"widths": VERSION, "disc": 1}  # raise one, and stored facts are measured again


def facts_of(entries: Sequence[Entry], database: Database, context: Context) -> list[PictureFacts]:
    cache, name = context.cache, database.name
    keys = [value_digest(_VERSIONS, one.data) for one in context.fingerprints(entries)]
    pairs = list(zip(entries, keys, strict=True))
    new = [(entry, key) for entry, key in pairs if key not in cache.keys(name, entry.id)]
    for position, facts in context.map(f"{name}: predictors", _measure, [one for one, _ in new]):
        entry, key = new[position]
        cache.put(name, entry.id, {key: facts})
    return [PictureFacts(*cache.get(name, entry.id, key)) for entry, key in pairs]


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


def _measure(entry: Entry) -> PictureFacts:
    sample = entry.load()
    return measure_picture(sample.image, sample.fov, sample.reference)
