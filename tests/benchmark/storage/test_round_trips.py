"""Whatever is stored comes back as it was, for contents that Hypothesis draws."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from benchmark.scoring.counts import Counts
from benchmark.settings.params import PREDICTION_RIVALS, Params, read_label
from benchmark.settings.setting import published
from benchmark.storage.models import TrainedModel, read_own_model, write_model
from benchmark.storage.records import (
    Contender,
    ImageResult,
    Protocol,
    Record,
    read_records,
    write_record,
)
from benchmark.storage.saved_settings import saved_setting, setting_file
from methods.nguyen import Nguyen

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=40)

# What spreadsheets, CSV, JSON and the labels' own wording would misread.
AWKWARD = ["01", "1e5", "=A1", "'", '"', ",", "\r", "\n", " ", "NA", ", from x", "[\n1]", "é眼"]
TEXT = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), min_size=1, max_size=3).map("".join)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.dictionaries(
    TEXT, st.none() | st.booleans() | st.integers() | NUMBERS | TEXT, max_size=2
)
DIGESTS = st.binary(min_size=16, max_size=16).map(bytes.hex)
OBJECTIVES = st.sampled_from(["acc", "auc", "mcc"])
OWN_PARAMS = st.one_of(
    st.sampled_from([Params("published"), Params("outside"), *PREDICTION_RIVALS]),
    st.builds(Params, st.sampled_from(["tuned", "predicted", "thresholded"]), OBJECTIVES),
    st.builds(Params, st.just("restricted"), OBJECTIVES, st.just("window in 5,7; max-images 2")),
    st.builds(Params, st.just("saved"), file=TEXT.map("{}.json (0a1b2c)".format)),
)
PARAMS = st.one_of(
    OWN_PARAMS,
    st.builds(replace, OWN_PARAMS, model=st.sampled_from(["shipped", "0123abcd"])),
    st.builds(replace, OWN_PARAMS, trained_on=st.just("hrf") | TEXT.map("{} (3d4e5f)".format)),
)
IMAGES = st.builds(
    ImageResult,
    id=TEXT,
    subject=TEXT,
    pixels=DIGESTS,
    key=DIGESTS,
    parameters=VALUES,
    model=st.none() | DIGESTS,
    counts=st.builds(Counts, *[st.integers(0, 10**8)] * 4),
    auc=st.none() | st.floats(0, 100),
    seconds=st.none() | st.floats(0, 1e4),
    extras=st.fixed_dictionaries({"cldice": st.none() | NUMBERS}),
)
RECORDS = st.builds(
    Record,
    st.builds(Protocol, database=TEXT, location=TEXT, note=TEXT),
    st.builds(Contender, TEXT, st.integers() | DIGESTS, PARAMS, VALUES, TEXT, st.integers(0)),
    st.lists(IMAGES, min_size=1, max_size=3, unique_by=lambda image: image.id).map(tuple),
    st.just(()),
    st.just({"created": "2026-01-01T00:00:00+00:00"}),
)


@SEEDED
@given(RECORDS)
def test_a_record(record):
    with tempfile.TemporaryDirectory() as folder:
        write_record(record, Path(folder))
        assert read_records(Path(folder)) == [record]


@settings(SEEDED, max_examples=200)
@given(PARAMS, TEXT)
def test_a_label(params, text):
    assert read_label(params.label) == params
    # A record's identity covers its label, so even one that no release writes has to survive.
    for label in (text, params.label + text):
        assert read_label(label).label == label


@SEEDED
@given(arrays(np.float32, array_shapes()), VALUES, TEXT, st.lists(DIGESTS, max_size=2))
def test_a_model(weights, parameters, trained_on, training):
    model = TrainedModel({"w": weights}, "soares", 1, parameters, 540, 0, trained_on, (*training,))
    with tempfile.TemporaryDirectory() as folder:
        write_model(model, path := Path(folder, "model.npz"))
        again = read_own_model(path)
    np.testing.assert_array_equal(again.arrays["w"], weights, strict=True)
    assert replace(again, arrays={}) == replace(model, arrays={})


@SEEDED
@given(st.integers(2, 20), st.floats(0, 5), st.lists(DIGESTS, max_size=2))
def test_a_saved_setting(half_window, threshold, training):
    values = {"window": 2 * half_window + 1, "threshold": np.float64(threshold)}
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "mine.json")).write_bytes(setting_file("nguyen", values, training))
        _, setting = saved_setting(str(path), published(Nguyen, "drive", {}))
    assert (setting.changes, setting.training) == (values, tuple(training))
