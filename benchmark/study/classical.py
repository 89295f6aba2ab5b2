"""`study`: every method, published and tuned for each objective, on every database that is here."""

import json
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from benchmark.base.errors import BenchmarkError
from benchmark.base.options import OBJECTIVES, Options, expand
from benchmark.execution.context import Context, open_context
from benchmark.fitting.parameter_models.models import FEWEST_DATABASES
from benchmark.fitting.parameter_models.observations import stored_observations
from benchmark.fitting.search.evaluation import Evaluator
from benchmark.fitting.search.outcome import Outcome, stored_outcomes, write_outcomes
from benchmark.fitting.search.searching import Search
from benchmark.fitting.search.space import Request
from benchmark.reporting.prediction import studied_models
from benchmark.reporting.views import STUDY_FILES, render_view
from benchmark.running import runner
from benchmark.running.planning import Plan, make_plan, require_training_images
from benchmark.running.tuner import tuned_plan
from benchmark.settings.setting import choose_methods, left_out_of_all
from benchmark.storage.files import folder_name, write_file
from benchmark.storage.formats import json_bytes
from benchmark.storage.reading import reading
from benchmark.storage.records import Record, read_records
from benchmark.study.across import observe, plans_across
from benchmark.study.keeping import keep
from databases.catalog import ALL, default_data_dir, is_present, open_database
from databases.sample import Database
from methods.contract import PREPROCESS, Method
from methods.preprocessing import THESIS_PREPROCESSING
from methods.registry import CLASSICAL, LONG_TRAINING, QUICK

MAIN_OBJECTIVE = "acc"  # preprocessings are compared, and curves drawn, under this one
LARGE_FOV = 2000  # px; wider databases are searched under these limits
LARGE_REQUEST = Request(max_images=6, max_rounds=3, usual_limits=True)


def study(
    database_names: Sequence[str], method_names: Sequence[str], options: Options, out: Path
) -> None:
    """Run the study. Work is kept in `options.results`; `out` gets records, tables and plots."""
    methods = list(choose_methods(method_names, {}, QUICK))
    if networks := [method.name for method in methods if method.name in LONG_TRAINING]:
        raise BenchmarkError(f"{networks[0]} belongs to `benchmark study --networks`.")
    databases, left_out = present_databases(expand(database_names, ALL), database_names, options)
    for database in databases:
        require_training_images(database, "tune")
    _refuse_mixing(databases, options.seed, out)
    out.mkdir(parents=True, exist_ok=True)
    left_out = "\n".join(
        filter(None, [left_out, left_out_of_all(method_names, "benchmark study --networks")])
    )
    with open_context(replace(options, extras=True)) as context:
        context.say(left_out)
        own = [_search_database(methods, database, context, out) for database in databases]
        classical = [method for method in methods if method.name in CLASSICAL]
        for database, (drawn, others) in zip(databases, own, strict=True):
            started = time.monotonic()
            # The extra scores take as long as a method, and no table of these rows shows them.
            across = plans_across(database, databases, classical, context, out)
            plans = [*drawn, *others, *(replace(plan, with_extras=False) for plan in across)]
            # In one pass, settings share an image's preprocessing and features.
            for position, record in enumerate(runner.score(database, plans, context)):
                keep(record, out, with_curves=position < len(drawn))
            write_tables(out)
            context.say(f"Scored {database.name} in {time.monotonic() - started:.0f} s.")
        _write_plots(out)
        context.say(left_out)  # again, since the first has long scrolled away


def present_databases(
    names: Sequence[str], named: Sequence[str], options: Options, splits: Mapping[str, str] = {}
) -> tuple[list[Database], str]:
    """Open the databases that are here or were named, and return a line about the others."""
    data = options.data or default_data_dir()
    absent = [name for name in names if name not in named and not is_present(name, data)]
    if len(absent) == len(names):
        raise BenchmarkError(f"{data} holds no database. Get one with `benchmark data get stare`.")
    databases = [
        open_database(name, data, splits.get(name)) for name in names if name not in absent
    ]
    left_out = f"Not in {data}, so left out: {', '.join(absent)}. See `benchmark data get --help`."
    return databases, left_out if absent else ""


def _refuse_mixing(databases: Sequence[Database], seed: int, out: Path) -> None:
    """Raise if `out` holds a study with another seed, or a namesake of a database."""
    earlier = stored_outcomes(out)
    if any(search.request["seed"] != seed for search in earlier):
        raise BenchmarkError(f"{out} holds a study with another --seed. Give another --out.")
    places = {(folder_name(search.database), search.location) for search in earlier}
    places |= {(folder_name(database.name), database.location) for database in databases}
    if len(dict(places)) < len(places):
        raise BenchmarkError(f"Two databases of one name cannot share {out}. Give each its --out.")


def _search_database(
    methods: Sequence[type[Method]], database: Database, context: Context, out: Path
) -> tuple[list[Plan], list[Plan]]:
    """Search each method. Return the plans whose curves are drawn, and the others."""
    drawn, others = list[Plan](), list[Plan]()
    for method in methods:
        started = time.monotonic()
        published, tuned, *rest = _searched_plans(method, database, context, out)
        drawn += [published, tuned]
        others += rest
        seconds = time.monotonic() - started
        context.say(f"Searched {method.name} on {database.name} in {seconds:.0f} s.")
    observe(database, context, out)
    return drawn, others


def _searched_plans(
    method: type[Method], database: Database, context: Context, out: Path
) -> list[Plan]:
    """Return the published setting, that tuned for the main objective, and the other tuned ones."""
    (image,) = context.fingerprints(database.folds[0].train[:1])
    request = LARGE_REQUEST if image.fov_width > LARGE_FOV else Request()
    searches = {
        objective: Search(method, database, objective, {}, {}, request) for objective in OBJECTIVES
    }
    outcomes = {name: search.run(context) for name, search in searches.items()}
    tuned = {name: tuned_plan(searches[name], outcomes[name], context) for name in OBJECTIVES}
    main = searches[MAIN_OBJECTIVE], outcomes[MAIN_OBJECTIVE], context
    drawn = [make_plan(method, database, {}, context), tuned.pop(MAIN_OBJECTIVE)]
    searched = [
        choice
        for choice in THESIS_PREPROCESSING
        if main[1].folds[0].best_under({PREPROCESS: choice})
    ]
    others = [*tuned.values(), *(tuned_plan(*main, {PREPROCESS: choice}) for choice in searched)]
    folder = _search_folder(out, database.name, method.name)
    write_outcomes(folder / "search.json", list(outcomes.values()))
    if method.cleaned_roc:
        points = _cleaned_roc(drawn[1], *method.cleaned_roc, database, context)
        write_file(folder / "cleaned-roc.json", json_bytes(points))
    return [*drawn, *others]


def _search_folder(out: Path, database: str, method: str) -> Path:
    return out / "searches" / folder_name(database) / folder_name(method)


def _cleaned_roc(
    plan: Plan, name: str, values: Sequence[float], database: Database, context: Context
) -> dict[str, list[float]]:
    """Return mean Sn and Sp on the test images along one parameter, only for drawing."""
    points: dict[str, list[float]] = {"sn": [0.0] * len(values), "sp": [0.0] * len(values)}
    for fold, setting in zip(database.folds, plan.settings, strict=True):
        best = setting.for_width(1)
        swept = [getattr(best, best.swept)]
        evaluator = Evaluator(database.name, database.name, fold.test, fold.train, swept, context)
        lines = evaluator(
            [replace(best, **{name: value}) for value in values], "curve after cleaning"
        )
        share = len(fold.test) / len(database.test_entries)
        for score, totals in points.items():
            for position, (scores,) in enumerate(lines):
                totals[position] += share * getattr(scores, score)
    return points


def write_tables(out: Path) -> None:
    _drop_superseded(read_records(out / "records"), out / "records")
    for name, (view, form) in STUDY_FILES.items():
        if text := render_view(view, [out], form):
            write_file(out / name, text.encode())


def _write_plots(out: Path) -> None:
    from benchmark.reporting import plots, prediction_plots
    from benchmark.reporting.figures import write_figure

    records = read_records(out / "records")
    outcomes = [search for search in stored_outcomes(out) if search.objective == MAIN_OBJECTIVE]
    write_figure(plots.roc_plot(records, _cleaned_curves(outcomes, out)), out / "roc.png")
    for method in sorted({search.method for search in outcomes}):
        own = [search for search in outcomes if search.method == method]
        write_figure(plots.sensitivity_plot(own), out / f"sensitivity-{folder_name(method)}.png")
    observations = stored_observations(out)
    widths = {observation.database: observation.widths for observation in observations}
    write_figure(prediction_plots.width_histograms(widths), out / "widths.png")
    found = [models for _, models in studied_models(observations, outcomes)]
    if found and len(observations) > FEWEST_DATABASES:
        write_figure(prediction_plots.left_out_plot(found), out / "prediction.png")


def _drop_superseded(newest: Sequence[Record], folder: Path) -> None:
    current = {record.folder(folder) for record in newest}
    for path in list(folder.glob("*/*/run.json")):
        if path.parent not in current:
            shutil.rmtree(path.parent)


def _cleaned_curves(
    outcomes: Sequence[Outcome], out: Path
) -> dict[tuple[str, str], Mapping[str, list[float]]]:
    curves = {}
    for search in outcomes:
        path = _search_folder(out, search.database, search.method) / "cleaned-roc.json"
        if path.exists():
            with reading(path, "curve", "Delete it and repeat the study."):
                curves[search.database, search.method] = json.loads(path.read_bytes())
    return curves
