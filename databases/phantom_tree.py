"""The phantom's vessels: an arterial and a venous tree, as centre lines with widths.

Points are complex numbers x + iy. Lengths are in FOV radii, from the middle of the FOV.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

type Points = NDArray[np.complex128]
type Floats = NDArray[np.float64]

T = np.linspace(0, 1, 48)  # where along a branch its points lie
BEZIER = np.stack([(1 - T) ** 3, 3 * T * (1 - T) ** 2, 3 * T**2 * (1 - T), T**3], axis=1)
HARMONICS = np.arange(1, 11)
WAVES = np.sin(np.pi * T[:, None] * HARMONICS) * np.minimum(5 * T, 1)[:, None]

TWIG_WIDTH = 0.005  # 1.35 px at DRIVE's size
AVASCULAR_RADIUS = 0.1  # around the fovea
# Control points from the disc, with the macula towards +x, and the width at the disc.
ARCADE = (np.array([0, -0.05 + 0.55j, 0.6 + 0.78j, 1.5 + 0.5j]), 0.032)
NASAL = (np.array([0, -0.02 + 0.2j, -0.15 + 0.4j, -0.32 + 0.68j]), 0.022)


@dataclass(frozen=True)
class Branch:
    points: Points
    widths: Floats
    artery: bool


def grow_vessels(
    random: np.random.Generator, disc: complex, macula: complex, share: float, least_width: float
) -> list[Branch]:
    """Grow trunks from the disc, then branches to the farthest spots until they cover `share`.

    The two trees take turns and ignore each other, which makes them cross.
    """
    spots = np.sqrt(random.random(500)) * np.exp(2j * np.pi * random.random(500))
    spots = spots[np.abs(spots - macula) > AVASCULAR_RADIUS]
    trees = [Tree(spots, artery, least_width) for artery in (False, True)]
    for tree in trees:
        for points, widths in trunks(random, disc, macula, tree.artery):
            tree.add(points, widths)
    while sum(tree.area for tree in trees) < share * np.pi:
        tree = min(trees, key=lambda tree: len(tree.branches))
        tree.add(*tree.sprout(random, macula))
    return [branch for tree in trees for branch in tree.branches]


def trunks(
    random: np.random.Generator, disc: complex, macula: complex, artery: bool
) -> list[tuple[Points, Floats]]:
    """Return an arcade around the macula and a nasal vessel, above and below."""
    towards = (macula - disc) / abs(macula - disc)
    found = []
    for course, width in (ARCADE, NASAL):
        for side in (1, -1):
            # Unequal spreads keep an artery from running on top of its vein.
            spread = random.uniform(0.68, 0.88) if artery == (side == 1) else random.uniform(1, 1.3)
            bent = course.real + 1j * side * course.imag * spread
            jitter = random.normal(0, [0.008, 0.05, 0.07, 0.12], (2, 4))
            controls = disc + towards * (bent + jitter[0] + 1j * jitter[1])
            calibre = width * random.uniform(0.9, 1.1) * (0.75 if artery else 1)
            found.append((wander(random, controls), calibre * (1 - 0.75 * T**1.3)))
    return found


def wander(random: np.random.Generator, controls: Points) -> Points:
    """Return a cubic Bézier curve that meanders between its two ends."""
    chord = controls[3] - controls[0]
    sway = WAVES @ (random.normal(0, 0.026, len(HARMONICS)) / HARMONICS**0.6)
    return np.asarray(BEZIER @ controls + 1j * chord * sway / (0.7 + 0.5 * abs(chord)))


class Tree:
    """Branches of one kind, the places where more can start, and how far each spot is from them."""

    def __init__(self, spots: Points, artery: bool, least_width: float) -> None:
        self.spots, self.artery, self.least_width = spots, artery, least_width
        self.branches: list[Branch] = []
        self.area = 0.0  # inside the FOV
        self.gaps = np.full(len(spots), np.inf)
        self.forks: Points = np.empty(0, complex)
        self.headings: Points = np.empty(0, complex)
        self.fork_widths: Floats = np.empty(0)

    def add(self, points: Points, widths: Floats) -> None:
        widths = np.maximum(widths, self.least_width)
        self.branches.append(Branch(points, widths, self.artery))
        steps = points[1:] - points[:-1]
        lengths = np.abs(steps)
        self.area += float((lengths * widths[1:]) @ (np.abs(points[1:]) < 1))
        self.gaps = np.minimum(self.gaps, np.abs(self.spots - points[5::6, None]).min(axis=0))
        forks = slice(4, -6, 4)
        self.forks = np.concatenate([self.forks, points[forks]])
        self.headings = np.concatenate([self.headings, steps[forks] / lengths[forks]])
        self.fork_widths = np.concatenate([self.fork_widths, widths[forks]])

    def sprout(self, random: np.random.Generator, macula: complex) -> tuple[Points, Floats]:
        """Return a branch to the farthest spot, leaving its parent at an acute angle."""
        target = self.spots[self.gaps.argmax()]
        chords = target - self.forks
        lengths = np.abs(chords) + 1e-9
        ahead = (chords / self.headings).real / lengths
        to_macula = macula - self.forks
        closest = np.clip((to_macula * chords.conj()).real / lengths**2, 0, 1) * chords
        crosses_fovea = np.abs(to_macula - closest) < 0.9 * AVASCULAR_RADIUS
        cost = lengths * (1 + 5 * (ahead - 0.75) ** 2) / self.fork_widths**0.3 + 100 * crosses_fovea
        fork = cost.argmin()
        start, chord = self.forks[fork], chords[fork]
        outwards = (chord / self.headings[fork] / lengths[fork]) ** 0.4
        controls = start + chord * np.array([0, 0.33 * outwards, 0.66, 1])
        width = min(0.85 * self.fork_widths[fork], TWIG_WIDTH + 0.03 * lengths[fork])
        return wander(random, controls), width + (min(width, TWIG_WIDTH) - width) * T
