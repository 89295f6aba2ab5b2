"""The guard against scoring an image that trained or tuned the method."""

from collections.abc import Collection, Sequence

from benchmark.base.errors import BenchmarkError
from benchmark.base.fingerprints import COPY_SIMILARITY, pixel_digest, similarities
from benchmark.execution.context import Context
from databases.sample import Database


def refuse_leaks(
    database: Database,
    method: str,
    context: Context,
    seen: Sequence[Collection[str]] | None = None,
    source: Database | None = None,
) -> None:
    """Refuse a test image that is a copy of an image that the method has seen.

    `seen` has the fingerprints for each fold; by default those of the fold's training images.
    `source` is another database that the method was trained or tuned on.
    """
    if seen is None:
        seen = [context.stored_fingerprints(fold.train) for fold in database.folds]
    whole = {}
    if any(fingerprint == pixel_digest(fingerprint) for known in seen for fingerprint in known):
        # A format 1 file has only digests. The images at hand supply the rest of a fingerprint.
        entries = [*database.entries.values(), *(source.entries.values() if source else ())]
        whole = {image.pixels: image.stored for image in context.fingerprints(entries)}
    for fold, stored in zip(database.folds, seen, strict=True):
        known = [whole.get(fingerprint, fingerprint) for fingerprint in stored]
        tested = fold.test if known else ()
        found = similarities(context.stored_fingerprints(tested), known)
        for entry, similarity in zip(tested, found, strict=True):
            if similarity >= COPY_SIMILARITY:
                raise BenchmarkError(
                    f"Image {entry.id} of {database.name} is among the images that train or tune "
                    f"{method}, or is a copy of one, so it cannot be scored. Use another split, "
                    "model or setting, or remove the duplicate."
                )
