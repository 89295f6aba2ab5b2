"""How many of the project's files a `run` and a `tune` pass through: python -m perf.files

A file counts if one of its functions is called. What runs while a module is imported does not.
"""

import inspect
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from types import FrameType

PACKAGES = ("benchmark", "databases", "methods")
ROOT = Path(__file__).parents[1]


def executed_files(command: str) -> list[Path]:
    """Run a command on the phantom in this process, and return the files whose functions ran."""
    from benchmark.cli.main import main

    files: set[str] = set()

    def note(frame: FrameType, event: str, _: object) -> None:
        code = frame.f_code
        is_call = event == "call" and code.co_flags & inspect.CO_OPTIMIZED  # no module or class
        if is_call and code.co_filename not in files and not _is_importing(frame):
            files.add(code.co_filename)

    with tempfile.TemporaryDirectory() as results, redirect_stdout(sys.stderr):
        options = ["--db", "phantom", "--method", "nguyen", "--jobs", "1", "--results", results]
        sys.argv = ["benchmark", command, *options]
        sys.setprofile(note)
        try:
            main()
        except SystemExit as stop:
            if stop.code:
                raise
        finally:
            sys.setprofile(None)
    own = (Path(file).relative_to(ROOT) for file in files if Path(file).is_relative_to(ROOT))
    return sorted(path for path in own if path.parts[0] in PACKAGES)


def _is_importing(frame: FrameType | None) -> bool:
    while frame and "importlib._bootstrap" not in frame.f_code.co_filename:
        frame = frame.f_back
    return frame is not None


def main() -> None:
    for command in ("run", "tune"):
        # Each in a new process, so that no result is remembered from the other.
        with ProcessPoolExecutor(1) as process:
            files = process.submit(executed_files, command).result()
        counts = Counter(path.parts[0] for path in files)
        shares = ", ".join(f"{counts[package]} in {package}/" for package in PACKAGES)
        print(f"{command}: {len(files)} files ({shares})")


if __name__ == "__main__":
    main()
