"""The entry point: the list of commands, and errors as one line."""

import atexit
import gc
import io
import os
import sys
import threading
from typing import Annotated, NoReturn

import typer

from benchmark._version import __version__
from benchmark.api.batch import segment_files
from benchmark.api.figures import figure
from benchmark.api.results import audit, compare, report
from benchmark.api.running import predict, run, score, train, tune
from benchmark.base.errors import BenchmarkError, OutOfTimeError
from benchmark.cli import batch, data, figures, methods, results, running, study
from benchmark.cli.declaring import add_command

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
add_command(app, running.run, run)
add_command(app, running.tune, tune)
add_command(app, running.train, train)
add_command(app, running.score, score, arguments=["predictions"])
add_command(app, study.study)
add_command(app, results.table)
add_command(app, results.report, report)
add_command(app, figures.figure, figure)
add_command(app, results.compare, compare, arguments=["a", "b"])
add_command(app, results.audit, audit)
add_command(app, batch.segment, segment_files, arguments=["images"])
add_command(app, running.predict, predict)
add_command(app, batch.widths, arguments=["images"])
add_command(app, methods.methods, arguments=["method"])

data_app = typer.Typer(help="List, get, check and export databases.")
add_command(data_app, data.list_, arguments=["db"])
add_command(data_app, data.get, arguments=["db", "more"])
add_command(data_app, data.check, arguments=["db"])
add_command(data_app, data.export, arguments=["db"])
app.add_typer(data_app, name="data")

# Typer exports only this subclass of its usage error, whose home moves between releases.
_UsageError: type[Exception] = typer.BadParameter.__mro__[1]
_INTERRUPTED = 130
_OUT_OF_MEMORY = "Out of memory. Try fewer --jobs, a smaller setting or smaller pictures."


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Benchmark retinal vessel segmentation under one protocol.

    Start with: benchmark run --db phantom --method azzopardi
    """
    if version:
        print(f"vesselbench {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> NoReturn:
    # OpenCV logs damage that already gets an error of ours.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows' pipes cannot hold every name.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    # numba makes so many lasting objects that collecting among them, while they are made and
    # again at exit, is a fifth of a short command.
    gc.set_threshold(100_000)
    # Triton, which training imports, would print its uncollected objects as leaks.
    atexit.register(lambda: None if "triton" in sys.modules else gc.freeze())
    try:
        status = app(prog_name="benchmark", standalone_mode=False)
        if status == _INTERRUPTED:  # what Typer makes of Ctrl-C
            raise KeyboardInterrupt
        sys.exit(status)
    except _UsageError as error:
        _fail(error.format_message(), status=2)  # type: ignore[attr-defined]
    except KeyboardInterrupt, typer.Abort:
        _fail("Interrupted. The same command resumes.", status=_INTERRUPTED)
    except OutOfTimeError as stop:
        print(f"Stopped by --max-minutes {stop}. The same command resumes.", file=sys.stderr)
        sys.exit(0)
    except MemoryError:  # too little may be left for the imports below
        _fail(_OUT_OF_MEMORY)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except Exception as error:
        from benchmark.base.errors import is_out_of_memory
        from databases.errors import DataError
        from methods.parameters import ParameterError
        from methods.plugin import PluginError

        if isinstance(error, BenchmarkError | DataError | ParameterError | PluginError):
            _fail(str(error))
        if is_out_of_memory(error):
            _fail(_OUT_OF_MEMORY)
        raise


def _fail(message: str, status: int = 1) -> NoReturn:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    if status == _INTERRUPTED and any(
        thread.name.startswith("vesselbench-job") for thread in threading.enumerate()
    ):
        # Python would wait for the images in progress. All finished work is on disk already.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    sys.exit(status)
