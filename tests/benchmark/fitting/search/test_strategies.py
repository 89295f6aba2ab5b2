from benchmark.fitting.search.strategies import axis_wise, greedy, grid
from methods.search_space import Steps, Subsets


class Landscape:
    """Remembers what a strategy asks about. The function gives None for an invalid point."""

    def __init__(self, function):
        self.function, self.seen = function, []

    def __call__(self, candidates):
        self.seen += candidates
        values = [self.function(**point) for point in candidates]
        return [None if value is None else (value,) for value in values]

    @property
    def best(self):
        valid = [point for point in self.seen if self.function(**point) is not None]
        return max(valid, key=lambda point: self.function(**point))


def test_a_grid_tries_every_combination_once():
    landscape = Landscape(lambda a, b, c: 0)
    grid({"a": 0, "b": (), "c": 7}, {"a": (1, 2), "b": Subsets((1, 2, 3), 2)}, landscape)
    subsets = [(1,), (2,), (3,), (1, 2), (1, 3), (2, 3)]
    assert landscape.seen == [{"a": a, "b": b, "c": 7} for a in (1, 2) for b in subsets]


def test_greedy_grows_a_set_while_that_helps():
    for gains, best, asked in [
        ([1, 5, -1, -2], (0, 1), 4 + 3 + 2),
        ([4, 3, 2, 1], (0, 1, 2), 9),
        ([-1, -2, -3, -4], (0,), 7),
    ]:
        landscape = Landscape(lambda s, gains=gains: sum(gains[n] for n in s))
        greedy({}, "s", Subsets((0, 1, 2, 3), 3), landscape)
        assert (landscape.best["s"], len(landscape.seen)) == (best, asked)


def bowl(x, y):
    return None if y < 0 else -((x - 2.3) ** 2) - (y + 1) ** 2


AXES = {"x": Steps((0.2, 0.5)), "y": Steps((1,))}


def test_axis_wise_climbs_to_the_best_valid_point():
    landscape = Landscape(bowl)
    assert axis_wise({"x": 0, "y": 3}, AXES, landscape, None)
    assert landscape.best["y"] == 0
    assert abs(landscape.best["x"] - 2.3) < 0.11


def test_axis_wise_says_when_its_cap_stopped_it():
    landscape = Landscape(bowl)
    assert not axis_wise({"x": 0, "y": 3}, AXES, landscape, 2)
    assert landscape.best == {"x": 1, "y": 1}


def test_moves_that_help_alone_but_not_together_are_taken_singly():
    landscape = Landscape(lambda x, y: -abs(x + y - 1) + x / 100 - abs(x * y))
    assert axis_wise({"x": 0, "y": 0}, {"x": Steps((1,)), "y": Steps((1,))}, landscape, None)
    assert landscape.best == {"x": 1, "y": 0}


def test_a_long_step_is_left_out_where_the_short_one_loses():
    landscape = Landscape(bowl)
    axis_wise({"x": 0, "y": 0}, AXES, landscape, 1)
    assert {point["x"] for point in landscape.seen} == {0, -0.2, 0.2, 0.5}


def test_a_search_ends_only_where_no_long_step_improves_either():
    landscape = Landscape(lambda x: {0: 1, 5: 2}.get(x, 0))
    assert axis_wise({"x": 0}, {"x": Steps((2, 5))}, landscape, None)
    assert landscape.best == {"x": 5}
