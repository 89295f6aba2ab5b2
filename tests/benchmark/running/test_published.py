"""The figures of the papers and of the second observers, on the real databases."""

import pytest

import benchmark

FOLDERS = {"drive": "DRIVE", "stare": "STARE", "chase": "CHASE_DB1", "hrf": "HRF", "aria": "ARIA"}


@pytest.fixture(scope="module")
def rows(real, tmp_path_factory):
    results = tmp_path_factory.mktemp("results")

    def run(database, method, **options):
        data = real(FOLDERS[database]).parent
        frame = benchmark.run(database, method, data=data, results=results, **options)
        return frame.set_index("method")

    return run


def assert_scores(row, within, **expected):
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=within)


@pytest.mark.parametrize(
    ("database", "within", "acc", "sn", "sp", "mcc", "frame"),
    [
        ("drive", 0.005, 94.73, 77.60, 97.25, 76.01, 96.37),
        ("stare", 0.1, 93.52, 89.51, 93.87, 72.25, 95.22),
        ("chase", 0.1, 95.60, 76.92, 97.78, 75.65, 96.95),
    ],
)
def test_second_observers(rows, database, within, acc, sn, sp, mcc, frame):
    row = rows(database, "azzopardi").loc["second-observer"]
    assert_scores(row, within, acc=acc, sn=sn, sp=sp, mcc=mcc)
    whole = rows(database, "azzopardi", region="frame").loc["second-observer"]
    assert_scores(whole, 0.005, acc=frame)


def test_pooling_the_second_observer_of_drive(rows):
    assert_scores(rows("drive", "azzopardi", average="pooled").iloc[1], 0.005, sn=77.46)


@pytest.mark.parametrize(
    ("database", "method", "changes", "within", "expected"),
    [
        ("drive", "azzopardi", {}, 0.03, {"acc": 94.42, "sn": 76.55, "mcc": 74.75, "auc": 96.14}),
        ("drive", "azzopardi", {"offsets": "round"}, 0.03, {"acc": 94.31, "auc": 96.25}),
        (
            "drive",
            "azzopardi",
            {"offsets": "round", "preprocess": "clahe"},
            0.03,
            {"acc": 94.22, "sn": 77.89, "mcc": 74.32, "auc": 96.18},
        ),
        ("drive", "bankhead", {}, 0.02, {"acc": 93.71, "sn": 70.27, "sp": 97.17, "auc": 88.16}),
        ("drive", "bankhead", {"working_mask": "fov"}, 0.02, {"acc": 93.03, "mcc": 67.72}),
        (
            "drive",
            "bankhead",
            {"working_mask": "fov", "preprocess": "pad"},
            0.02,
            {"acc": 93.51, "mcc": 69.96, "auc": 90.33},
        ),
        ("drive", "nguyen", {}, 0.02, {"acc": 94.07, "mcc": 72.81, "auc": 93.63}),
        ("stare", "nguyen", {}, 0.15, {"acc": 93.70}),
        ("stare", "azzopardi", {}, 0.15, {"acc": 94.86}),
        ("chase", "azzopardi", {}, 0.15, {"acc": 93.72}),
    ],
)
def test_methods_reproduce_known_scores(rows, database, method, changes, within, expected):
    assert_scores(rows(database, method, **changes).loc[method], within, **expected)


@pytest.mark.parametrize(("database", "images"), [("hrf", 30), ("aria", 112)])
def test_databases_without_published_figures_run_at_full_size(rows, database, images):
    row = rows(database, "azzopardi").loc["azzopardi"]
    assert row["images"] >= images
    assert row["auc"] > 88
    assert "thesis" in row["note"]


THESIS_SOARES = {"samples": 200_000, "vessel_components": 30, "background_components": 40}


@pytest.mark.parametrize(
    ("database", "method", "changes", "least"),
    [
        ("drive", "soares", {}, {"acc": 94.55, "auc": 96.05}),
        ("drive", "soares", {"scales": (2, 3, 5), **THESIS_SOARES}, {"acc": 94.65}),
        ("drive", "sofka", {}, {"acc": 94.0, "mcc": 71.0, "auc": 95.3}),
        # Trained on STARE itself, it should match a model brought over from DRIVE.
        ("stare", "sofka", {}, {"acc": 94.2, "auc": 95.0}),
        ("stare", "soares", {"model": "shipped"}, {"acc": 94.0, "auc": 95.0}),
        ("stare", "sofka", {"model": "shipped"}, {"acc": 94.0, "auc": 95.0}),
        ("chase", "sofka", {"max_side": 600}, {"acc": 93.5, "auc": 93.5}),
    ],
)
def test_trained_methods_reach_their_scores(rows, database, method, changes, least):
    row = rows(database, method, **changes).loc[method]
    assert all(row[name] >= value for name, value in least.items()), dict(row)
