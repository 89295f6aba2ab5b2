import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from benchmark.storage.records import read_records

AWKWARD = "=a_b <b>50% [x] é 眼 & #1 $|{}~^*q*"
RUN = ("run", "--method", "azzopardi", "--db")


@pytest.fixture
def awkward(folder_db, cli):
    for path in list(folder_db.glob("*/11.png")):
        path.rename(path.with_stem(AWKWARD))
    cli(*RUN, folder_db.rename(folder_db.with_name(AWKWARD)))


def test_table_regenerates_what_run_printed_without_the_images(folder_db, cli):
    forms = ["text", "markdown", "latex", "csv", "json"]
    printed = [cli(*RUN, folder_db, "--format", form).out for form in forms]
    shutil.rmtree(folder_db)
    Path("results/runs/cache.sqlite").unlink()
    assert [cli("table", "--format", form).out for form in forms] == printed
    assert f"{json.loads(printed[-1])[0]['mcc']:.2f}" in printed[0]


def test_protocols_never_share_a_table(folder_db, cli):
    for extra in [(), ("--region", "frame"), ("--average", "pooled"), ("--set", "threshold=0.2")]:
        cli(*RUN, folder_db, *extra)
    tables = cli("table").out.split("**clinic")[1:]
    assert [table.count("| azzopardi") for table in tables] == [2, 1, 1]
    assert "POOLED" in tables[1]
    assert "WHOLE FRAME" in tables[2]


def test_names_stay_text_in_csv(awkward, cli):
    rows = list(csv.DictReader(io.StringIO(cli("table", "--format", "csv").out)))
    assert rows[0]["database"] == f"'{AWKWARD}"
    lines = next(Path("results").rglob("images.csv")).read_text().splitlines()
    assert lines[1].startswith('"01","01",')
    assert lines[-1].startswith("\"'=a_b")
    assert [one.id for one in read_records(Path("results"))[0].images] == ["01", "1", "10", AWKWARD]


def test_names_stay_text_in_markdown(awkward, cli):
    page = MarkdownIt("gfm-like", {"linkify": False}).render(cli("table").out)
    assert AWKWARD.replace("&", "&amp;").replace("<b>", "&lt;b&gt;") in page
    assert page.count("<tr>") == 3


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_with_no_package(awkward, cli):
    table = cli("table", "--format", "latex").out
    Path("t.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "t.tex"]
    done = subprocess.run(command, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout
    assert Path("t.pdf").stat().st_size > 1000
