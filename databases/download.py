"""Brings a built-in database into the data folder, from the network or from a user's files."""

import os
import shutil
import ssl
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from databases import archives
from databases.builtin import gather, how_to_get, locate, place, survey_builtin
from databases.catalog import describe, is_present
from databases.decoding import read_size
from databases.description import Description
from databases.errors import DataError
from databases.files import Role, files_below, read_role
from databases.survey import distinct

TIMEOUTS = (30.0, 60.0)  # seconds to connect, and of silence once connected
PAUSES = (1.0, 3.0, 9.0)  # seconds before each further try
_BUSY = (408, 429, 500, 502, 503, 504)  # the HTTP statuses that may pass

type Progress = Callable[[str, int, int], None]  # file name, bytes so far, total or 0


def download(name: str, data_dir: Path, progress: Progress | None = None) -> Path:
    """Fetch a database, unless all its files are there already, and return its folder."""
    description = describe(name)
    way_out = how_to_get(description, data_dir)
    if not description.downloadable:
        raise DataError(f"{description.title} has to be imported. {way_out}")
    if is_present(name, data_dir) and _is_complete(description, data_dir):
        return locate(description, data_dir)[0]
    base = (os.environ.get("BENCHMARK_MIRROR") or description.address).rstrip("/")
    with _staging(data_dir) as staging:
        try:
            sources = [staging / archive for archive in description.archives]
            for source in sources:
                _fetch(f"{base}/{source.name}", source, progress)
            staged = _stage(description, sources, staging)
            if problems := survey_builtin(description, staged).problems:
                raise DataError(problems[0].replace(str(staged), "The download"))
        except DataError as error:
            raise DataError(f"Cannot download {description.title}. {error} {way_out}") from error
        return _install(description, staged, data_dir)


def import_files(name: str, data_dir: Path, sources: Sequence[Path]) -> Path:
    """Add what archives or folders hold of a database to its folder, and return that folder."""
    description = describe(name)
    sources = [source.expanduser().absolute() for source in sources]
    if not sources:
        raise DataError(f"There is nothing to import. {how_to_get(description, data_dir)}")
    for source in sources:
        if not source.exists():
            raise DataError(f"{source} does not exist. Check the path after --from.")
    with _staging(data_dir) as staging:
        try:
            staged = _stage(description, sources, staging)
        except DataError as error:
            raise DataError(f"{error} {how_to_get(description, data_dir)}") from error
        return _install(description, staged, data_dir)


def _is_complete(description: Description, data_dir: Path) -> bool:
    survey = survey_builtin(description, data_dir)
    observed = len(description.observers) == 1 or bool(survey.files["label2"])
    return observed and not survey.problems and len(survey.entries) == description.images


@contextmanager
def _staging(data_dir: Path) -> Iterator[Path]:
    """Yield a hidden folder from which a rename into the data folder is atomic."""
    try:
        parent = data_dir.expanduser().absolute()
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".staging-", dir=parent) as staging:
            yield Path(staging)
    except OSError as error:
        raise DataError(
            f"Cannot write to {data_dir}: {error.strerror}. Choose another folder with --data."
        ) from error


def _fetch(url: str, path: Path, progress: Progress | None) -> None:
    # urllib3's own retries do not cover a transfer that breaks off.
    import requests

    for pause in (*PAUSES, None):
        try:
            with requests.get(url, stream=True, timeout=TIMEOUTS) as reply, path.open("wb") as file:
                reply.raise_for_status()
                total = int(reply.headers.get("content-length", 0))
                for block in reply.iter_content(1 << 16):
                    file.write(block)
                    if max(file.tell(), total) > archives.MAX_BYTES:
                        raise DataError(f"{path.name} is far larger than the database.")
                    if progress:
                        progress(path.name, file.tell(), total)
            return
        except OSError as error:  # the errors of requests are among these
            cause, may_pass = _diagnose(error)
            if pause is None or not may_pass:
                raise DataError(f"{url}: {cause}.") from error
            time.sleep(pause)


def _diagnose(error: OSError) -> tuple[str, bool]:
    """Return the cause of a failed download in a line, and whether another try may succeed."""
    import requests

    # requests wraps the cause several times, in a message that is pages long.
    root: BaseException = error
    while type(root).__module__.startswith(("requests", "urllib3")) and root.__context__:
        root = root.__context__
    detail = getattr(root, "strerror", None) or str(root)
    if isinstance(root, ssl.SSLCertVerificationError):
        remedy = "Behind a proxy that signs its own, set REQUESTS_CA_BUNDLE to its certificate file"
        return f"the certificate is not trusted ({root.verify_message}). {remedy}", False
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
        return f"HTTP {status}, {error.response.reason}", status in _BUSY
    broken = requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError
    if isinstance(error, broken):
        return f"no connection, or it broke off ({detail})", True
    return error.strerror or str(error), False


def _stage(description: Description, sources: Sequence[Path], staging: Path) -> Path:
    """Unpack into a folder with one picture per role and id, and return that folder."""
    unpacked, staged = staging / "unpacked", staging / description.title
    archives.unpack(description, sources, unpacked)
    for role, ids in gather(description, files_below(unpacked)).items():
        for image_id, paths in ids.items():
            path, *others = distinct(paths)
            if others:
                raise DataError(f"The sources hold {path.name} and a different {others[0].name}.")
            try:
                read_size(path)
            except DataError as error:
                raise DataError(str(error).replace(str(path), path.name)) from error
            _move(path, staged / place(role, image_id))
    return staged


def _install(description: Description, staged: Path, data_dir: Path) -> Path:
    """Move in a new database at once, or add to one what it lacks. Nothing is deleted."""
    root, present = locate(description, data_dir)
    if not root.exists():
        return staged.rename(root)
    for role, ids in gather(description, files_below(staged)).items():
        for image_id, (path,) in ids.items():
            damaged = [_set_aside_if_damaged(role, old) for old in present[role].get(image_id, [])]
            if all(damaged):
                _move(path, root / place(role, image_id))
    return root


def _move(path: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # Not a rename, since a database's folder may be a link to another disk.
    arriving = shutil.move(path, folder / f".{path.name}")
    Path(arriving).rename(folder / path.name)


def _set_aside_if_damaged(role: Role, path: Path) -> bool:
    try:
        read_role(role, path)
    except DataError:
        name = path.name + ".damaged"
        while path.with_name(name).exists():
            name += "~"
        path.rename(path.with_name(name))
        return True
    return False
