"""`benchmark report`: what the page holds, and how it behaves in a browser."""

import csv
import html
import io
import json
import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import precision_recall_curve, roc_curve

import benchmark
from benchmark.analysis.comparing import score_interval
from benchmark.analysis.selection import select
from benchmark.api.results import report
from benchmark.fitting.search.outcome import stored_outcomes
from benchmark.reporting import plots
from benchmark.reporting.page import viewer
from benchmark.reporting.page.commands import row_command
from benchmark.reporting.page.groups import make_groups
from benchmark.reporting.page.names import Names
from benchmark.reporting.page.pictures import picture
from benchmark.reporting.repeating import Repeater, UnrepeatableError, load_once
from benchmark.scoring.ranking import Ranking
from benchmark.settings.params import Params, read_label
from benchmark.storage.overlays import FALSE_ALARM, FOUND, MISSED
from benchmark.storage.records import SECOND_OBSERVER, Contender, read_records, write_record
from databases.phantom import draw_phantom

NAMES = ["<b>$x$_y", "=1+1", '_"></script><img src=x>$\\bad$']
PLUGIN = """
from pathlib import Path
import benchmark
Path(__file__).with_name("loaded").touch()

@benchmark.plugin(search={"side": ["dark", "light"], "gain": [1.0, 2.0]})
def dark(image, fov, side="dark", gain=1.0):
    return gain * (1 - image[..., 1] / 255 if side == "dark" else image[..., 1] / 255)
"""


def make_folder(root):
    """A database of four phantoms, and predictions that are its labels with noise."""
    rng = np.random.default_rng(0)
    for kind in ("images", "labels", "labels2", "fov"):
        (root / "clinic" / kind).mkdir(parents=True)
    (root / "maps").mkdir()
    for seed in range(4):
        eye = draw_phantom(seed, fov_width=160)
        files = {"images": eye.image, "labels": eye.reference, "labels2": eye.second}
        for kind, pixels in (files | {"fov": eye.fov}).items():
            Image.fromarray(pixels).save(root / "clinic" / kind / f"e{seed}.png")
        noise = rng.normal(0.3, 0.1 + 0.02 * seed, eye.fov.shape)
        np.save(root / "maps" / f"e{seed}.npy", np.clip(0.4 * eye.reference + noise, 0, 1))
    return SimpleNamespace(root=root, db=root / "clinic", maps=root / "maps", results=root / "runs")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A researcher's folder, and its report."""
    made = make_folder(tmp_path_factory.mktemp("report"))
    plugin = made.root / "own.py"
    plugin.write_text(PLUGIN)
    benchmark.run(made.db, "nguyen", results=made.results)
    benchmark.tune(made.db, f"{plugin}:dark", results=made.results)
    for name, threshold in zip(NAMES, (0.5, 0.6, 0.9), strict=True):
        benchmark.score(
            made.maps, made.db, name=name, threshold=threshold, extras=True, results=made.results
        )
    for seed, cut in ((1, 0.5), (2, 0.55)):
        maps = {path.stem: np.load(path) > cut for path in made.maps.iterdir()}
        benchmark.score(maps, made.db, name="my drive net", seed=seed, results=made.results)
    (made.root / "loaded").unlink()
    made.page = report(made.results, figures=made.root / "figures", figure_format="svg")
    made.ran_plugin = (made.root / "loaded").exists()
    made.text = made.page.read_text("utf-8")
    made.records = {one.contender.method: one for one in read_records(made.results)}
    return made


def overlays(text):
    """For each row that has any, the ids of its drawn images."""
    data = json.loads(re.search(r'class="viewer">\s*<script[^>]*>(.*?)</script>', text)[1])
    return {column["name"]: column["drawn"] for column in data["columns"] if column["drawn"]}


def repeated(record, results=(), methods=()):
    return Repeater(results, methods, None).repeats(record, record.images[:1])[0].run(load_once())


def test_scores_come_with_their_intervals(made):
    low, high = score_interval(made.records["nguyen"], "mcc")
    assert made.page == made.results / "report.html"
    assert f"<small>{low:.2f}–{high:.2f}</small>" in made.text
    assert "clDice" in made.text
    assert "Pattern Recognition 46(3)" in made.text


def test_the_only_paths_are_those_that_commands_need(made):
    rest = re.sub(
        "|".join(map(re.escape, map(str, (made.db, made.maps, made.results)))), "", made.text
    )
    assert str(made.root) not in rest


def test_figures_hold_names_as_typed(made):
    files = {path.stem: path for path in (made.root / "figures").iterdir()}
    kinds = ["clinic-roc", "clinic-precision-recall", "clinic-speed", "clinic-images"]
    assert set(files) == {*kinds, "search-own_dark-acc"}
    for kind in kinds:
        texts = "".join(one.strip() for one in ElementTree.parse(files[kind]).getroot().itertext())
        assert all(name.replace(" ", "") in texts.replace(" ", "") for name in NAMES)


def test_every_row_that_can_be_made_again_is_drawn_for_every_image(made):
    shown = overlays(made.text)
    assert set(shown) == {*NAMES, "Nguyen", "Second observer"}
    assert all(sorted(ids) == ["e0", "e1", "e2", "e3"] for ids in shown.values())
    assert "No overlays of my drive net: the predictions were arrays" in made.text


def test_a_plug_in_runs_only_when_its_file_is_named(made):
    assert not made.ran_plugin
    assert "No overlays of own:dark: a plug-in runs only if named" in made.text
    record = made.records["own:dark"]
    with pytest.raises(UnrepeatableError, match="only if named"):
        repeated(record, methods=["own:dark"])
    repeated(record, methods=[f"{made.root / 'own.py'}:dark"])


def test_counts_may_differ_by_a_few_pixels_for_methods_alone(made):
    def moved(name, pixels):
        first = made.records[name].images[0]
        counts = first.counts._replace(fp=first.counts.fp + pixels, tn=first.counts.tn - pixels)
        return replace(made.records[name], images=(replace(first, counts=counts),))

    repeated(moved("nguyen", 3))
    for record in (moved("nguyen", 50), moved(NAMES[0], 1)):
        with pytest.raises(UnrepeatableError, match="recorded counts"):
            repeated(record)


def test_a_trained_method_needs_its_very_model(made, tmp_path):
    benchmark.run(made.db, "soares", model="shipped", results=tmp_path)
    (record,) = (one for one in read_records(tmp_path) if one.contender.method == "soares")
    repeated(record)
    other = replace(record, images=(replace(record.images[0], model="0" * 32),))
    with pytest.raises(UnrepeatableError, match="model is not in"):
        repeated(other, [tmp_path])


def test_what_is_gone_or_changed_costs_a_line(cli, tmp_path):
    made = make_folder(tmp_path)
    benchmark.score(made.maps, made.db, name="mine", results=made.results)
    (made.maps / "e0.npy").unlink()
    done = cli("report", "--results", made.results)
    assert done.out.strip() == str(made.results / "report.html")
    assert "No overlays of mine: the prediction files have moved" in done.err
    assert set(overlays((made.results / "report.html").read_text("utf-8"))) == {"Second observer"}


def test_protocols_stay_apart_and_no_database_is_downloaded(made, cli, tmp_path):
    observer = made.records[SECOND_OBSERVER]  # without curves, times or AUC
    for region in ("fov", "frame"):
        protocol = replace(observer.protocol, database="stare", location="", region=region)
        write_record(replace(observer, protocol=protocol), tmp_path / "runs")
    done = cli("report", "--results", "runs", "--figures", "paper", "--data", "data")
    assert done.err.count("the database is not in the data folder") == 2
    assert not (tmp_path / "data").exists()
    files = sorted((tmp_path / "paper").iterdir())
    assert [one.name for one in files] == ["stare_fov-images.pdf", "stare_frame-images.pdf"]
    assert files[0].read_bytes().startswith(b"%PDF")
    assert "Hoover" in (tmp_path / "runs" / "report.html").read_text("utf-8")


def test_only_a_report_is_overwritten(made, cli, tmp_path):
    notes = tmp_path / "notes.html"
    notes.write_text("mine")
    command = "report", "--results", made.results, "--method", SECOND_OBSERVER, "--out"
    assert "no report" in cli(*command, notes, fails=True).err
    assert notes.read_text() == "mine"
    shutil.copy(made.page, notes)
    cli(*command, notes)
    assert "Nguyen" not in notes.read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--out", "."], "is a folder"),
        (["--figures", "paper", "--figure-format", "eps"], "pdf"),
        (["--figure-format", "svg"], "--figures"),
        (["--method", "ngyuen"], "Did you mean nguyen"),
        (["--jobs", "0"], "--jobs"),
    ],
)
def test_bad_requests_are_refused(made, cli, options, words):
    assert words in cli("report", "--results", made.results, *options, fails=True).err


def test_many_rows_fold_their_variants(made):
    labels = ["published", "tuned for Acc", "tuned for MCC", "tuned for Acc, from hrf"]
    rows = [
        replace(made.records["nguyen"], contender=Contender(method, 1, read_label(label)))
        for method in ("azzopardi", "bankhead", "nguyen", "soares", "sofka")
        for label in labels
    ]
    lone = replace(rows[0], contender=Contender("frangi", 1, Params("tuned", "mcc")))
    own = made.records[NAMES[0]]
    (group,) = make_groups([*rows, lone, own])
    kept = [own.contender.params.label, *labels[:2] * 5, "tuned for MCC"]
    assert [one.contender.params.label for one in group.main] == kept
    assert [one.contender.params.label for one in group.drawn] == [
        kept[0],
        *[labels[1]] * 5,
        kept[-1],
    ]


def test_own_rows_are_drawn_at_any_cost_but_within_the_size(made, monkeypatch, tmp_path):
    def shown():
        page = report(made.results, out=tmp_path / "a.html", jobs=1)
        return {name: len(ids) for name, ids in overlays(page.read_text("utf-8")).items()}

    monkeypatch.setattr(viewer, "_MOST_SECONDS", -1)
    assert shown() == dict.fromkeys(NAMES, 4)
    monkeypatch.setattr(viewer, "_MOST_BYTES", 20_000)
    assert 0 < shown()[NAMES[0]] < 4


def test_a_large_image_keeps_true_pixels():
    rng, shape = np.random.default_rng(0), (40, 2500)
    label, mask = rng.random((2, *shape)) < 0.5
    sample = SimpleNamespace(image=np.zeros((*shape, 3), np.uint8), reference=label)
    made = picture(sample, [None] * 13 + [mask], np.ones(shape, bool))
    bits = np.asarray(Image.open(io.BytesIO(made.bits)))
    assert made.step == 3
    assert np.array_equal(bits[..., 0] >> 3, label[::3, ::3])
    assert np.array_equal(bits[..., 2] >> 7, mask[::3, ::3])


def test_a_method_has_one_colour_and_marker_in_any_company(made):
    nguyen, own = made.records["nguyen"], [made.records[name] for name in NAMES]
    (alone,) = plots.traces([nguyen], ["a"])
    *others, first, second = plots.traces([*own, nguyen, nguyen], "bcdaa", NAMES)
    assert first.look == alone.look
    assert replace(second.look, dashes="-") == first.look != second.look
    assert len({trace.look.colour for trace in (*others, first)}) == 4
    assert plots.traces(own[2:], ["d"], NAMES)[0].look == others[2].look


def test_a_legend_names_what_tells_a_methods_rows_apart(made):
    settings = [
        {"steps": 9},
        {"size": 256, "steps": 9},
        dict.fromkeys("abcdefgh", 1) | {"steps": 9},
    ]
    rows = [
        replace(
            made.records["nguyen"], contender=Contender("unet", 1, Params("published"), changes)
        )
        for changes in settings
    ]
    assert Names(rows).short([*rows, made.records["nguyen"]]) == [
        "U-Net, published",
        "U-Net, size=256",
        "U-Net, a=1 b=1 c=1 d=1 e=1 f=1 g=1 …",
        "Nguyen",
    ]


@pytest.mark.parametrize(
    ("label", "changes", "name"),
    [
        ("tuned for Acc", {}, "Nguyen, tuned for Acc"),
        ("published", {"window": 9}, "Nguyen, window=9"),
    ],
)
def test_a_legend_never_passes_another_setting_off_as_the_published_one(made, label, changes, name):
    row = replace(
        made.records["nguyen"], contender=Contender("nguyen", 1, read_label(label), changes)
    )
    assert Names([row]).short([row]) == [name]


def test_ids_become_names_and_a_partial_copy_is_explained(made):
    readable = Names(list(made.records.values())).readable
    assert readable("second-observer and unet, from chase") == (
        "Second observer and U-Net, from CHASE_DB1"
    )
    assert readable("my drive net: see /data/drive") == "my drive net: see /data/drive"
    page = report([made.results], db="aria", with_study=True, out="a.html", data="none", jobs=1)
    text = html.unescape(
        re.sub(r"<script.*?</script>|<[^>]*>", " ", page.read_text("utf-8"), flags=re.S)
    )
    assert re.search("has 142 of 143 images.* 30 training.* That makes 112 scored images", text)
    assert set(re.findall(r"(\w+ \w+) 142 of", text)) <= {"copy has"}
    assert not re.search(
        r"(?<!--db )(?<!--method )\b(aria|azzopardi|nguyen|compact)\b(?!_)",
        text.partition("@")[0].rpartition("All of them")[0],
    )
    assert re.search(r"tuned for MCC\s+\d\d\.\d\d\s+\d\d\.\d\d–", text)  # a folded row
    assert re.search(r"U-Net\s+No run on ARIA", text)


def test_the_command_of_a_row_makes_that_row(made, cli, tmp_path):
    (tmp_path / "split.csv").write_text("id,split\ne0,train\ne1,train\ne2,test\ne3,test\n")
    shutil.copy(made.root / "own.py", tmp_path)
    first = {"results": "first", "jobs": 1}
    benchmark.run(made.db, "nguyen", region="frame", threshold=0.123456789, window=9, **first)
    benchmark.run(made.db, "soares", model="shipped", average="pooled", **first)
    benchmark.tune(made.db, "own.py:dark", objective="mcc", ranges={"gain": "1,3"}, **first)
    for seed in (0, 3):
        options = {"threshold": 0.6, "split": "split.csv", "train_db": "none", "extras": True}
        benchmark.score(made.maps, made.db, NAMES[2], seed=seed, **options, **first)
    rows = [row for row in select([tmp_path / "first"]) if not row.is_observer]
    for row in rows:
        for line in row_command(row, stored_outcomes(tmp_path / "first")).splitlines():
            if words := shlex.split(line, comments=True):
                cli(*words[1:], "--jobs", 1)
    first, again = (
        {
            run.request: [image.counts for image in run.images]
            for run in read_records(tmp_path / name)
        }
        for name in ("first", "results/runs")
    )
    assert len(rows) == 4
    assert again == first


@pytest.mark.parametrize("average", ["images", "pooled"])
def test_curves_are_those_of_scikit_learn(made, average):
    rng = np.random.default_rng(0)
    truth = rng.random(50_000) < 0.15
    score = (rng.normal(size=truth.size) + 2 * truth).astype(np.float32)
    record = made.records["nguyen"]
    curves = (Ranking(score, truth, np.ones_like(truth)).curve(),)
    record = replace(record, curves=curves, protocol=replace(record.protocol, average=average))
    traces = plots.traces([record], ["a"])
    roc, pr = plots.roc(traces), plots.precision_recall(traces)
    alarms, found, _ = roc_curve(truth, score)
    precision, recall, _ = precision_recall_curve(truth, score)
    for plot, x, y, at in (
        (roc, alarms, found, [2, 5, 15]),
        (pr, recall[::-1], precision[::-1], [40, 70, 90]),
    ):
        drawn = np.interp(at, *np.transpose(plot.series[0].line))
        assert drawn == pytest.approx(np.interp(at, 100 * x, 100 * y), abs=0.5)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, made):
    """The report in Chromium, without a network. No test may cause an error or a request."""
    page, faults = browser.new_page(offline=True, viewport={"width": 1280, "height": 800}), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda sent: sent.url.startswith("file:") or faults.append(sent.url))
    page.goto(made.page.as_uri())
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def clinic(page):
    """The view of the database."""
    page.click("nav >> text=clinic")
    page.wait_for_selector(".viewer[data-image]")
    return page.locator("#db-clinic")


def column(table, number):
    return table.locator(f"tbody td:nth-child({number})").all_text_contents()


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_text("utf-8-sig")


def test_the_page_opens_on_the_overview_with_names_as_text(page):
    (view,) = page.locator("section:visible").all()
    (table,) = view.locator("table:visible").all()
    assert table.locator("th").all_text_contents() == ["Method", "Setting", "clinic"]
    cells = dict(zip(column(table, 1), column(table, 3), strict=True))
    assert set(cells) == {*NAMES, "Nguyen", "Second observer", "own:dark", "my drive net"}
    assert "±" in cells["my drive net"]
    view.get_by_role("button", name="AUC", exact=True).click()
    assert view.locator("table:visible").get_attribute("aria-label") == "AUC"
    assert page.locator("b, img").count() == 0


def test_a_table_sorts_by_value_and_is_saved_as_sorted(page, clinic, tmp_path):
    frame = clinic.locator(".table").first
    for is_falling in (True, False):
        frame.get_by_role("button", name="AUC").click()
        values = [float(cell.split()[0].rstrip("†")) for cell in column(frame, 7)[:-2]]
        assert values == sorted(values, reverse=is_falling) != values[::-1]
        assert column(frame, 7)[-2:] == ["", ""]
    rows = list(csv.DictReader(io.StringIO(saved(page, frame.get_by_role("button", name="CSV")))))
    assert [row["Method"] for row in rows] == [
        "'" * name.startswith("=") + name for name in column(frame, 1)
    ]
    assert [float(row["AUC"]) for row in rows[:-2]] == values
    assert all(float(row["MCC low"]) <= float(row["MCC"]) <= float(row["MCC high"]) for row in rows)
    assert [row["Method"] for row in rows if row["MCC sd"]] == ["my drive net"]
    latex = saved(page, frame.get_by_role("button", name="LaTeX"))
    lines = [line.split("&") for line in latex.splitlines() if line.endswith(r"\\")][1:-2]
    assert [float(re.search(r"[\d.]+", line[6])[0]) for line in lines] == values
    if shutil.which("pdflatex"):
        document = rf"\documentclass{{article}}\begin{{document}}{latex}\end{{document}}"
        (tmp_path / "a.tex").write_text(document, "utf-8")
        subprocess.run(
            ["pdflatex", "-halt-on-error", "a.tex"], check=True, stdin=subprocess.DEVNULL
        )


def test_any_image_shows_two_methods_errors_and_enlarges(page, clinic, made):
    clinic.get_by_role("combobox", name="Left").select_option(label=NAMES[2])
    clinic.get_by_role("combobox", name="Right").select_option(label="Nguyen")
    clinic.get_by_text("Scores of each image").click()
    clinic.get_by_role("button", name="e1", exact=True).click()
    page.wait_for_selector(".viewer[data-image=e1]")
    read = "c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data].join(' ')"
    canvases = clinic.locator("canvas").all()
    for canvas, name in zip(canvases, (NAMES[2], "nguyen"), strict=False):
        pixels = np.array(canvas.evaluate(read).split(), int).reshape(-1, 4)[:, :3]
        areas = [(pixels == colour).all(axis=1).sum() for colour in (FOUND, FALSE_ALARM, MISSED)]
        assert areas == list(made.records[name].images[1].counts[:3])
    assert canvases[0].bounding_box()["y"] == canvases[1].bounding_box()["y"]
    canvases[0].click(position={"x": 400, "y": 100})
    assert page.locator("#enlarged canvas").first.bounding_box()["width"] > 1500
    places = page.locator(".pane").evaluate_all("all => all.map((pane) => pane.scrollLeft)")
    assert places[0] == places[1] > 500
    page.keyboard.press("Escape")
    clinic.get_by_role("combobox", name="Right").select_option(label="own:dark (0 of 4 images)")
    clinic.get_by_text("Not drawn: a plug-in runs only if named").wait_for()


def test_a_plot_zooms_and_hides_a_curve(page, clinic):
    roc, speed = (clinic.locator(".chart").nth(number) for number in (0, 2))
    curve = '[data-series="Nguyen"] polyline'

    def extent():
        return np.ptp(
            [
                float(point.split(",")[0])
                for point in roc.locator(curve).get_attribute("points").split()
            ]
        )

    before = extent()
    roc.get_by_role("button", name="Zoom in").click()
    assert extent() == pytest.approx(before / 0.6, rel=0.01)
    roc.get_by_role("button", name="Reset").click()
    area = roc.locator(".plot")
    area.drag_to(area, source_position={"x": 60, "y": 20}, target_position={"x": 160, "y": 150})
    assert extent() > 3 * before
    marker = '[data-series="Nguyen"] polygon'
    assert len({chart.locator(marker).get_attribute("fill") for chart in (roc, speed)}) == 1
    roc.get_by_role("button", name="Nguyen").click()
    assert clinic.locator('[data-series="Nguyen"]').count() == 0
    assert roc.locator("polyline[stroke-width]").count() > 3


def test_a_row_gives_its_command_and_a_method_its_reference(page, clinic, made):
    clinic.locator("tr", has_text="Nguyen").first.get_by_role("button").press("Enter")
    command = f"benchmark run --method nguyen --db {made.db} --split two-fold"
    assert page.locator("#command pre").inner_text() == command
    page.keyboard.press("Escape")
    page.click("nav >> text=References")
    assert "multi-scale line detection" in page.locator("#references dl").first.inner_text()
    assert "@article{" in saved(page, page.get_by_role("button", name="Download BibTeX"))


CUT_OFF = """() => [...document.querySelectorAll("main *:not(svg *)")].filter((element) => {
  const { left, right, width } = element.getBoundingClientRect();
  const spills = element.matches("td, th") && element.scrollWidth > element.clientWidth + 4;
  return width && (spills || left < 0 || right > document.documentElement.clientWidth);
}).map((element) => element.outerHTML.slice(0, 80))"""
SETTLED = (
    "new Promise((done) => [0, 1, 2].reduce((next) => () => requestAnimationFrame(next), done)())"
)


@pytest.mark.parametrize("width", [320, 800, 1280])
def test_nothing_is_cut_off_and_headings_stay(page, width):
    page.set_viewport_size({"width": width, "height": 500})
    page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    for link in page.locator("nav a").all():
        link.click()
        page.evaluate(SETTLED)
        assert page.evaluate(CUT_OFF) == []
    page.click("nav >> text=clinic")
    page.evaluate(SETTLED)
    table = page.locator("#db-clinic table").first
    table.evaluate("table => scrollBy(0, table.getBoundingClientRect().top + 100)")
    top = page.evaluate("Math.max(document.querySelector('nav').getBoundingClientRect().bottom, 0)")
    assert table.locator("thead").bounding_box()["y"] == pytest.approx(top, abs=1)


def test_the_keyboard_reaches_every_control_and_its_focus_shows(page):
    for _ in range(page.locator(":is(a, button, summary):visible").count()):
        page.keyboard.press("Tab")
        focused = page.locator(":is(a, button, summary):focus")
        assert focused.evaluate("element => getComputedStyle(element).outline").endswith(
            "solid 3px"
        )
