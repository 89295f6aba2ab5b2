"""`benchmark report`: what the page holds, and how it behaves in a browser."""

import base64
import html
import io
import json
import os
import re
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
from benchmark.api.results import report
from benchmark.reporting import plots
from benchmark.reporting.figures import distinct_style, panels
from benchmark.reporting.page import cases
from benchmark.reporting.page.groups import make_groups
from benchmark.reporting.page.pictures import error_picture, shrunk
from benchmark.reporting.repeating import Repeater, UnrepeatableError, load_once
from benchmark.scoring.ranking import Ranking
from benchmark.settings.params import Params, read_label
from benchmark.storage.overlays import FALSE_ALARM, MISSED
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
    (made.root / "loaded").unlink()
    made.page = report(made.results, figures=made.root / "figures", figure_format="svg")
    made.ran_plugin = (made.root / "loaded").exists()
    made.text = made.page.read_text("utf-8")
    made.records = {one.contender.method: one for one in read_records(made.results)}
    return made


def overlays(text):
    """For each method, the ids of its best and its worst image."""
    found = {}
    for method, image in re.findall(r'alt="Errors of (.*?) on image (.*?)"', text):
        found.setdefault(html.unescape(method), []).append(image)
    return found


def repeated(record, results=(), methods=()):
    return Repeater(results, methods, None).repeats(record, record.images[:1])[0].run(load_once())


def test_scores_come_with_their_intervals(made):
    low, high = score_interval(made.records["nguyen"], "mcc")
    assert made.page == made.results / "report.html"
    assert f"<small>{low:.2f}–{high:.2f}</small>" in made.text
    assert "clDice" in made.text
    assert "Pattern Recognition 46(3)" in made.text


def test_the_only_path_is_that_of_the_tables(made):
    assert str(made.root) not in made.text.replace(str(made.db), "")


def test_figures_hold_names_as_typed(made):
    files = {path.stem: path for path in (made.root / "figures").iterdir()}
    kinds = ["clinic-roc", "clinic-precision-recall", "clinic-speed", "clinic-images"]
    assert set(files) == {*kinds, "search-own_dark-acc"}
    for kind in kinds:
        texts = "".join(one.strip() for one in ElementTree.parse(files[kind]).getroot().itertext())
        assert all(name.replace(" ", "") in texts.replace(" ", "") for name in NAMES)


def test_cases_are_the_best_and_the_worst_image(made):
    shown = overlays(made.text)
    assert set(shown) == {*NAMES, "nguyen", SECOND_OBSERVER}
    assert shown[NAMES[0]] == ["e0", "e3"]  # the least noise, and the most


def test_an_overlay_shows_the_recorded_errors(made):
    record = made.records[NAMES[0]]
    pattern = r'Errors of &lt;b&gt;\S+ on image e3"[^>]*base64,([^"]+)'
    jpeg = base64.b64decode(re.search(pattern, made.text)[1])
    pixels = np.asarray(Image.open(io.BytesIO(jpeg)), float)
    counts = record.images[3].counts
    for colour, wanted in ((FALSE_ALARM, counts.fp), (MISSED, counts.fn)):
        near = np.linalg.norm(pixels - colour, axis=2) < 70
        assert near.sum() == pytest.approx(wanted, rel=0.1)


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
    assert set(overlays((made.results / "report.html").read_text("utf-8"))) == {SECOND_OBSERVER}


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
    assert "nguyen" not in notes.read_text("utf-8")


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
    assert len({distinct_style(number)[:2] for number in range(28)}) == 28


@pytest.mark.parametrize(("limit", "value"), [("_MOST_ROWS", 3), ("_MOST_SECONDS", 0)])
def test_own_rows_get_overlays_first(made, monkeypatch, limit, value):
    monkeypatch.setattr(cases, limit, value)
    gallery, (group,) = cases.Gallery(), make_groups(list(made.records.values()))
    chosen = cases._choose(group, 1, Repeater([], [], None), gallery)
    assert {name for name, *_ in chosen} == set(NAMES)
    assert "nguyen" in gallery.notes[-1]


def test_shrinking_keeps_a_thin_error_visible():
    overlay = np.zeros((400, 400, 3), np.uint8)
    overlay[:, 201] = MISSED
    small = shrunk(overlay, 100)
    assert small[50, 50] == pytest.approx(np.array(MISSED) / 2, abs=2)  # a mean gives a quarter
    assert not small[:, :50].any()


@pytest.mark.parametrize("average", ["images", "pooled"])
def test_curves_are_those_of_scikit_learn(made, average):
    rng = np.random.default_rng(0)
    truth = rng.random(50_000) < 0.15
    score = (rng.normal(size=truth.size) + 2 * truth).astype(np.float32)
    record = made.records["nguyen"]
    curves = (Ranking(score, truth, np.ones_like(truth)).curve(),)
    record = replace(record, curves=curves, protocol=replace(record.protocol, average=average))
    traces, (_, (roc, pr)) = [plots.Trace(record, "a", distinct_style(0))], panels(2)
    plots.draw_roc(roc, traces)
    plots.draw_precision_recall(pr, traces)
    alarms, found, _ = roc_curve(truth, score)
    precision, recall, _ = precision_recall_curve(truth, score)
    for axes, x, y, at in (
        (roc, alarms, found, [2, 5, 15]),
        (pr, recall[::-1], precision[::-1], [40, 70, 90]),
    ):
        drawn = np.interp(at, *axes.lines[0].get_data())
        assert drawn == pytest.approx(np.interp(at, 100 * x, 100 * y), abs=0.5)


# Chromium's window cannot be as narrow as a phone, so the page is driven inside a frame.
DRIVER = """<!DOCTYPE html><meta charset="utf-8"><pre></pre>
<script>
function drive(frame) {
  const page = frame.contentDocument, all = (query) => [...page.querySelectorAll(query)];
  const table = page.querySelector("table");
  const column = (n) => [...table.tBodies[0].rows].map((row) => row.cells[n].textContent.trim());
  const sorted = (n) => (table.tHead.rows[0].cells[n].firstChild.click(), column(n));
  const seen = { names: column(0), mcc: [sorted(2), sorted(2)], auc: [sorted(6), sorted(6)] };
  const shown = () => all(".cases [data-tab]").filter((one) => one.offsetHeight);
  all(".cases .bar button")[1].click();
  seen.tab = [all(".cases .bar button")[1].textContent, ...shown().map((one) => one.dataset.tab)];
  all("details").forEach((one) => (one.open = true));
  all("[hidden]").forEach((one) => (one.hidden = false));
  seen.overflow = [320, 375, 800, 1280].map((width) => {
    frame.width = width;
    frame.getBoundingClientRect();
    return page.documentElement.scrollWidth - page.documentElement.clientWidth;
  });
  seen.injected = all("b, script").length - 1;
  seen.broken = all("img").filter((one) => !one.naturalWidth).length;
  const address = (one) => one.getAttribute("src") ?? one.getAttribute("href");
  seen.addresses = all("[src], [href]").map(address).filter((one) => !one.startsWith("data:"));
  seen.anchors = all("[id]").map((one) => "#" + one.id);
  seen.requests = frame.contentWindow.performance.getEntriesByType("resource").map((e) => e.name);
  document.querySelector("pre").textContent = JSON.stringify(seen);
  console.log("driven");
}
</script>
<iframe src="report.html" width="1280" height="800" onload="drive(this)"></iframe>
"""
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --allow-file-access-from-files "
    "--enable-logging=stderr --dump-dom"
)


@pytest.fixture(scope="module")
def browser(made):
    """What one visit in headless Chromium saw."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    driver = made.results / "driver.html"
    driver.write_text(DRIVER)
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    profile = f"--user-data-dir={made.root / 'profile'}"
    command = [program, *FLAGS.split(), *as_root, profile, driver.as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    seen = re.search(r"<pre>(.+?)</pre>", done.stdout)
    assert seen, done.stderr
    console = [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
    return SimpleNamespace(**json.loads(html.unescape(seen[1])), console=console)


def test_a_click_sorts_by_value_with_empty_cells_last(browser):
    for falling, rising in (browser.mcc, browser.auc):
        for cells, reverse in ((falling, True), (rising, False)):
            values = [float(re.match(r"-?[\d.]+", one)[0]) for one in cells if one]
            assert len(set(values)) > 2
            assert values == sorted(values, reverse=reverse)
    assert [cells[-1] for cells in browser.auc] == ["", ""]


def test_a_tab_shows_its_panel_alone(browser):
    label, *shown = browser.tab
    assert shown == [label]


def test_the_page_has_no_error_and_no_broken_picture(browser):
    (line,) = browser.console  # script errors and refused requests would be here too
    assert "driven" in line
    assert browser.broken == 0


def test_no_request_leaves_the_page(browser):
    assert browser.requests == []
    assert set(browser.addresses) <= set(browser.anchors)


def test_nothing_overflows_a_phone_or_a_desktop(browser):
    assert browser.overflow == [0] * 4


def test_names_stay_text_in_the_browser(browser):
    assert set(NAMES) < set(browser.names)
    assert browser.injected == 0


def test_the_overlay_of_a_noisy_prediction_is_drawn():
    size = (400, 400)
    region, rng = np.ones(size, bool), np.random.default_rng(0)
    sample = SimpleNamespace(image=np.zeros((*size, 3), np.uint8), reference=rng.random(size) < 0.5)
    picture = error_picture(sample, rng.random(size) < 0.5, region)
    assert np.asarray(Image.open(io.BytesIO(picture.jpeg))).shape == (*size, 3)
