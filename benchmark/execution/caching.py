"""Map work over images, and cache each result as it arrives, so that a killed command resumes."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import call
from typing import Any, NamedTuple

from benchmark.execution.context import Context
from benchmark.execution.resuming import resuming_message


class Computed(NamedTuple):
    """The results of one image."""

    values: Mapping[str, Any]  # JSON values by key; a worker gives None for those that it skips
    facts: Any = None  # anything else that the worker reports; not cached


class Job(NamedTuple):
    """The work on one image. Each key is a digest of all that its value depends on."""

    image_id: str
    work: Callable[[frozenset[str]], Computed]  # takes the keys that it may skip
    keys: Sequence[str] = ()  # empty if only the worker, which decodes the image, can form them


def cached_map(
    context: Context,
    label: str,
    database: str,
    jobs: Sequence[Job],
    evidence: Callable[[Any], object] = lambda value: value,
) -> list[Computed]:
    """Return the results of each job, computing only those that are not cached.

    `evidence` picks from a value what shows whether a plug-in has changed; None if nothing does.
    """
    cache = context.cache
    while context.unchecked_runs:
        run = context.unchecked_runs.pop()
        if not (same := _is_repeatable(context, database, jobs, run, evidence)):
            cache.discard(run)
        context.say(resuming_message(same))
    tasks = {}
    for position, job in enumerate(jobs):
        known = cache.keys(database, job.image_id)
        if not job.keys:
            tasks[position] = partial(job.work, known)
        elif not known.issuperset(job.keys):
            tasks[position] = partial(job.work, known.intersection(job.keys))
    results, positions = [Computed(dict.fromkeys(job.keys)) for job in jobs], list(tasks)
    for number, computed in context.map(label, call, list(tasks.values())):
        position = positions[number]
        fresh = {key: value for key, value in computed.values.items() if value is not None}
        cache.put(database, jobs[position].image_id, fresh)
        results[position] = Computed(dict.fromkeys(computed.values), computed.facts)
    return [
        Computed({key: cache.get(database, job.image_id, key) for key in keys}, facts)
        for job, (keys, facts) in zip(jobs, results, strict=True)
    ]


def _is_repeatable(
    context: Context,
    database: str,
    jobs: Sequence[Job],
    run: str,
    evidence: Callable[[Any], object],
) -> bool:
    """Whether an image that a cut-off run has finished gives the same results again."""
    cache = context.cache
    for job in jobs:
        known = cache.keys(database, job.image_id)
        own = {key: evidence(cache.get(database, job.image_id, key)) for key in known if run in key}
        if any(own.values()):
            ((_, (again, _)),) = context.map("checking", job.work, [known.difference(own)])
            same = [evidence(again[key]) == own[key] for key in own if own[key] and again.get(key)]
            return bool(same) and all(same)
    return False
