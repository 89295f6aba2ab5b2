"""The study's shipped rows, under the protocols of a user's records where that is fair."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from benchmark.analysis.rows import cut_to
from benchmark.base.digests import value_digest
from benchmark.storage.records import Record
from databases.catalog import BUILTIN


def is_shipped(record: Record) -> bool:
    return "study" in record.provenance


def refusal(record: Record) -> str:
    """Return why a shipped row cannot join its protocol; empty if it can."""
    return str(record.provenance.get("refused", ""))


def on_study_images(own: Sequence[Record], study: Sequence[Record]) -> list[Record]:
    """Return the user's runs without the optional images that the study's copy lacks.

    A run stays whole if that lets none of the study's rows join.
    """
    found = []
    for run in own:
        protocol = run.protocol
        beside = [shipped for shipped in study if shipped.protocol.place == protocol.place]
        ids = [image.id for image in run.images]
        optional = {*BUILTIN[protocol.database].optional} & {*ids} if beside else set()
        lacking = optional and optional - {image.id for row in beside for image in row.images}
        if lacking and len(lacking) < len(ids):
            note = f"{_some(lacking)} is left out of every row, since the study's copy lacks it"
            fewer = replace(
                protocol,
                data=value_digest(protocol.data, sorted(lacking)),
                note=", ".join(filter(None, [protocol.note, note])),
            )
            cut = cut_to(replace(run, protocol=fewer), (id_ for id_ in ids if id_ not in lacking))
            if any(not next(_objections(shipped, cut), "") for shipped in beside):
                found.append(cut)
                continue
        found.append(run)
    return found


def study_beside(own: Sequence[Record], study: Sequence[Record]) -> list[Record]:
    """Return the study's runs for each of the user's protocols, with those that are refused.

    A user's row replaces the study's of the same method and setting, with all its seeds. Where the
    user has scored nothing on a database, the study's protocols stay.
    """
    places = {record.protocol.place for record in own}
    found = [run for run in study if run.protocol.place not in places]
    for protocol, target in {record.protocol: record for record in own}.items():
        taken = {_row_name(record): "" for record in own if record.protocol == protocol}
        moved = [_moved(run, target) for run in study if run.protocol.place == protocol.place]
        # The study may have a row under several splits. The fair one, or the user's own, wins.
        moved.sort(key=lambda run: (bool(refusal(run)), run.provenance["study"] != protocol.split))
        for run in moved:
            if taken.setdefault(_row_name(run), run.provenance["study"]) == run.provenance["study"]:
                found.append(run)
    return found


def _row_name(record: Record) -> tuple[str, str]:
    return record.method, record.contender.setting_label


def _moved(run: Record, target: Record) -> Record:
    """Return a run of the study under the protocol of `target`, or marked as refused."""
    reason = next(_objections(run, target), "")
    added = {"refused": reason, "split_file": target.provenance.get("split_file")}
    moved = replace(run, protocol=target.protocol, provenance={**run.provenance, **added})
    if reason:
        return moved
    origin = "from the study"
    if run.protocol.split != target.protocol.split:
        origin += f", cut to these images from its {run.protocol.split} split"
        origin += ", whose training images fitted it" * _is_fitted(run)
    contender = replace(run.contender, note="; ".join(filter(None, [run.contender.note, origin])))
    cut = cut_to(replace(moved, contender=contender), (image.id for image in target.images))
    # A split's file may state subjects and groups of its own.
    images = (
        replace(image, subject=theirs.subject, group=theirs.group)
        for image, theirs in zip(cut.images, target.images, strict=True)
    )
    return replace(cut, images=tuple(images))


def _objections(run: Record, target: Record) -> Iterator[str]:
    """Yield what speaks against setting a run of the study beside `target`. Read the first only."""
    if run.protocol.region != target.protocol.region:
        yield "the study counts the pixels inside the FOV, not the whole frame"
    ours = {image.id: image for image in run.images}
    split = f"the study's {run.protocol.split} split"
    folds = BUILTIN[run.protocol.database].splits[run.protocol.split]
    for tested in _test_sets(target) if _is_fitted(run) else ():
        # A fold that lists no test images tests all that it does not train on.
        seen = {
            name for train, test in folds if not test or test & tested for name in train & tested
        }
        if seen:
            yield f"fitted on your test images ({_some(seen)}) under {split}"
    if absent := {image.id for image in target.images} - ours.keys():
        yield f"not scored on your test images ({_some(absent)}) under {split}"
    if other := {
        image.id
        for image in target.images
        if (image.pixels, *_label_sizes(image.counts))
        != (ours[image.id].pixels, *_label_sizes(ours[image.id].counts))
    }:
        yield f"your copy has other pixels, labels or FOVs than the study's ({_some(other)})"


def _label_sizes(counts: Sequence[int]) -> tuple[int, int]:
    """Return the reference's numbers of vessel and background pixels, which no method changes."""
    tp, fp, fn, tn = counts
    return tp + fn, fp + tn


def _is_fitted(run: Record) -> bool:
    """Whether training images of the scored database chose the run's setting or model."""
    params = run.contender.params
    is_tuned = params.kind in ("tuned", "restricted", "predicted", "from_images")
    return not params.trained_on and (is_tuned or run.contender.seed is not None)


def _test_sets(record: Record) -> list[set[str]]:
    """Return the test images of each fold. A CSV file's folds are not kept, so count as one."""
    ids = {image.id for image in record.images}
    if record.protocol.split == "leave-one-out":
        return [
            {image.id for image in record.images if image.subject == subject}
            for subject in dict.fromkeys(record.subjects)
        ]
    folds = BUILTIN[record.protocol.database].splits.get(record.protocol.split, ())
    return [ids - train for train, _ in folds] or [ids]


def _some(ids: set[str]) -> str:
    return min(ids) + f" and {len(ids) - 1} more" * (len(ids) > 1)
