"""The ranges, against Table 3.1 of the thesis."""

import pytest

from benchmark.fitting.search.space import parse_range, random_start, space_for
from benchmark.fitting.search.strategies import combinations_of, options
from methods.azzopardi import Azzopardi
from methods.bankhead import Bankhead
from methods.nguyen import Nguyen
from methods.soares import Soares


def space(method, database, width=0, **changes):
    return space_for(method, database, width, changes, {})


@pytest.mark.parametrize(
    ("database", "first", "last"),
    [("drive", 12, 20), ("stare", 12, 20), ("aria", 12, 20), ("chase", 25, 35), ("hrf", 45, 55)],
)
def test_nguyens_grid(database, first, last):
    found = space(Nguyen, database, preprocess="pad", threshold=1)
    points = filter(found.admits, combinations_of(found.start, found.ranges))
    expected = {(w, step) for w in range(first, last + 1) for step in range(2, w, 2)}
    assert {(point["window"], point["step"]) for point in points} == expected
    assert space(Nguyen, database).ranges["threshold"] == tuple(n / 100 for n in range(50, 151, 5))


@pytest.mark.parametrize(
    ("database", "subsets", "fov"), [("drive", 15, 227_000), ("hrf", 25, 6_914_000)]
)
def test_bankheads_grid(database, subsets, fov):
    found = space(Bankhead, database)
    sizes = found.ranges["min_object"]
    assert len(options(found.ranges["levels"], None)) == subsets
    assert found.ranges["fraction"] == (0.05, 0.1, 0.15, 0.2, 0.25, 0.3)
    assert (len(set(sizes)), sizes[0], found.start["min_hole"]) == (40, 0, 0)
    assert sizes[-1] > 0.3 * fov
    assert (found.ranges["preprocess"], found.start["working_mask"]) == (("pad", "clahe"), "fov")


def test_soares_and_azzopardi_start_where_the_table_says():
    assert [space(Soares, name).start["samples"] for name in ("aria", "chase")] == [
        200_000,
        300_000,
    ]
    assert space(Soares, "hrf").ranges["scales"].elements == tuple(range(1, 18))
    found = space(Azzopardi, "hrf")
    assert options(found.ranges["end_sigma"], found.start["end_sigma"]) == [6.3, 6.6, 7, 7.3]
    assert options(found.ranges["bar_radius"], found.start["bar_radius"]) == [20, 22, 30, 32]


def test_another_camera_gets_the_nearest_ranges_scaled():
    assert space(Nguyen, None, 1100).ranges["window"] == (
        30,
        31,
        32,
        34,
        35,
        36,
        37,
        38,
        40,
        41,
        42,
    )
    assert space(Bankhead, None, 6526).ranges["levels"].elements == (2, 3, 4, 5, 6)
    found = space(Azzopardi, None, 6526)
    assert (found.start["bar_radius"], found.ranges["bar_radius"].sizes) == (52, (8, 12))
    assert found.ranges["bar_blur"].sizes == (0.5, 1)


def test_a_random_start_is_valid_and_follows_its_seed():
    starts = [
        random_start(space(Azzopardi, "stare"), Azzopardi, n).start for n in (0, 0, *range(1, 9))
    ]
    assert len({Azzopardi(**start) for start in starts}) == 9


def test_ranges_as_typed_and_from_python():
    window = Nguyen.parameters()["window"]
    for given in ["9:11", "9:11:1", "11, 9,10", range(9, 12), [9.0, 10, 11]]:
        assert parse_range("window", window, given) == (9, 10, 11)
    for given in ["11:9", "9:11:0", "a:b", "9:11:0.5", "3:1e9", "1:5", "", [], "1:2:3:4"]:
        with pytest.raises(ValueError, match="window"):
            parse_range("window", window, given)
