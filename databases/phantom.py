"""Seeded, fundus-like pictures whose vessels, widths, disc and FOV are known exactly.

While drawing, a point is the complex number x + iy and the unit of length is the FOV's radius.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from databases.phantom_tree import Branch, Floats, grow_vessels
from databases.sample import Entry, Image, Mask, Sample

type Plane = NDArray[np.float32]

DRIVE_FOV_WIDTH = 539
LEAST_FOV_WIDTH = 32
PIXEL = 2 / DRIVE_FOV_WIDTH  # one of DRIVE's pixels, in FOV radii
VESSEL_SHARE = 0.124  # before overlaps at forks and crossings
SHADING_SIZE = 192  # smooth things are painted this small and scaled up


@dataclass(frozen=True)
class CentreLine:
    """One vessel from its fork to its tip, in pixels. Points are less than a pixel apart."""

    points: Floats  # N x 2, as x and y; a trunk may run on outside the FOV and the frame
    widths: Floats  # N; of the reference, and of the profile at half its depth before blurring
    artery: bool


@dataclass(frozen=True)
class Phantom:
    image: Image
    fov: Mask
    reference: Mask
    second: Mask
    centre_lines: tuple[CentreLine, ...]
    disc_centre: tuple[float, float]  # x, y
    disc_diameter: float


@dataclass(frozen=True)
class PhantomEntry:
    seed: int
    group: str = ""

    @property
    def id(self) -> str:
        return f"{self.seed:02d}"

    @property
    def subject(self) -> str:
        return self.id

    def size(self) -> tuple[int, int]:
        return Frame(DRIVE_FOV_WIDTH / 2).shape[::-1]

    def load(self) -> Sample:
        phantom = draw_phantom(self.seed)
        return Sample(self.id, phantom.image, phantom.fov, phantom.reference, phantom.second)


@dataclass(frozen=True)
class Frame:
    """The picture's pixel grid, with DRIVE's margins around a central FOV."""

    radius: float

    @property
    def shape(self) -> tuple[int, int]:
        return round(self.radius * 584 * PIXEL), round(self.radius * 565 * PIXEL)

    @property
    def centre(self) -> complex:
        return complex(self.shape[1] - 1, self.shape[0] - 1) / 2

    def axes(self, height: int, width: int) -> tuple[Plane, Plane]:
        """Return x (a row) and y (a column) of a grid of that size over the frame, in FOV radii."""
        y, x = (
            ((np.arange(count, dtype=np.float32) + 0.5) / count - 0.5) * (full / self.radius)
            for count, full in zip((height, width), self.shape, strict=True)
        )
        return np.asarray(x[None, :], np.float32), np.asarray(y[:, None], np.float32)


def phantom_entries() -> tuple[Entry, ...]:
    """Return the `phantom` database: eight eyes of DRIVE's size."""
    return tuple(PhantomEntry(seed) for seed in range(1, 9))


def draw_phantom(seed: int, fov_width: int = DRIVE_FOV_WIDTH) -> Phantom:
    """Draw one eye. From DRIVE's size up, a seed gives the same eye at every `fov_width` (px)."""
    if fov_width < LEAST_FOV_WIDTH:
        raise ValueError(f"fov_width must be at least {LEAST_FOV_WIDTH} pixels, not {fov_width}")
    anatomy, observer, light, sensor = np.random.default_rng(seed).spawn(4)
    frame = Frame(fov_width / 2)
    side = 1 if seed % 2 else -1  # left and right eyes alternate
    disc = complex(side * anatomy.uniform(0.62, 0.72), anatomy.uniform(-0.1, 0.02))
    disc_radius = anatomy.uniform(0.14, 0.175)
    macula = disc + complex(-side * anatomy.uniform(0.7, 0.78), anatomy.uniform(0.03, 0.1))
    # A vessel under a pixel wide would fall apart in the reference.
    branches = grow_vessels(anatomy, disc, macula, VESSEL_SHARE, least_width=1 / frame.radius)

    lines = [centre_line(branch, frame) for branch in branches]
    redrawn = [centre_line(branch, frame) for branch in second_opinion(observer, branches, frame)]
    x, y = frame.axes(*frame.shape)
    inset = (1 - np.sqrt(x**2 + y**2)) * frame.radius  # pixels inside the rim
    fov = inset > 0
    reference, shadow = trace(lines, frame, [depth(light, line, frame) for line in lines])
    second, _ = trace(redrawn, frame)

    retina = paint_retina(light, frame, disc, disc_radius, macula)
    image = photograph(sensor, retina, shadow + lesions(light, frame, macula), inset, frame)
    centre = frame.centre + disc * frame.radius
    return Phantom(
        image=image,
        fov=fov,
        reference=reference & fov,
        second=second & fov,
        centre_lines=tuple(lines),
        disc_centre=(centre.real, centre.imag),
        disc_diameter=2 * disc_radius * frame.radius,
    )


def second_opinion(
    random: np.random.Generator, branches: Sequence[Branch], frame: Frame
) -> list[Branch]:
    """Return a second observer's vessels: fewer twigs, other widths, slightly shifted."""
    seen = []
    for branch in branches:
        twig = branch.widths[0] < max(2.5 * PIXEL, 1.1 / frame.radius)
        if twig and random.random() < 0.12:
            continue
        end = round(len(branch.points) * (random.uniform(0.8, 1) if twig else 1))
        offset = complex(*random.normal(0, 0.55 * PIXEL, 2))
        widths = branch.widths * random.uniform(0.8, 1.15) + random.uniform(0, 0.5 * PIXEL)
        seen.append(Branch(branch.points[:end] + offset, widths[:end], branch.artery))
    return seen


def centre_line(branch: Branch, frame: Frame) -> CentreLine:
    """Return a branch in pixels, with points close enough for `trace` to leave no holes."""
    points = frame.centre + branch.points * frame.radius
    along = np.concatenate([[0], np.abs(points[1:] - points[:-1]).cumsum()])
    even = np.linspace(0, along[-1], int(along[-1] / 0.6) + 2)
    dense = np.interp(even, along, points).view(np.float64).reshape(-1, 2)
    return CentreLine(dense, np.interp(even, along, branch.widths * frame.radius), branch.artery)


def depth(random: np.random.Generator, line: CentreLine, frame: Frame) -> Floats:
    """Return the share of green light that a vessel absorbs: less in twigs and in arteries."""
    widths = line.widths / frame.radius / PIXEL
    strength = random.uniform(0.75, 1.2) * (0.78 if line.artery else 1)
    return np.asarray(strength * np.minimum(0.065 + 0.036 * widths, 0.34))


def trace(
    lines: Sequence[CentreLine], frame: Frame, depths: Sequence[Floats] = ()
) -> tuple[Mask, Plane]:
    """Return the mask of the vessels and, given depths, the share of light that they absorb.

    Pixels are found along the normals, since cv2 draws only whole widths and adds a pixel.
    """
    height, width = frame.shape
    tracks = [line.points.view(np.complex128)[:, 0].astype(np.complex64) for line in lines]
    centres = np.concatenate(tracks)
    normals = np.concatenate([np.gradient(track) for track in tracks]) * np.complex64(1j)
    normals /= np.abs(normals)
    radii = np.concatenate([line.widths for line in lines]).astype(np.float32) / 2
    reach = np.ceil((radii * (1.4 if depths else 1) + 0.3) / 0.6).astype(np.intp)
    owner = np.repeat(np.arange(len(centres)), 2 * reach + 1)
    across = np.arange(len(owner)) - ((2 * reach + 1).cumsum() - reach - 1)[owner]
    centres, normals = centres[owner], normals[owner]
    pixels = np.rint((centres + normals * (0.6 * across.astype(np.float32))).view(np.float32))
    offset = ((pixels.view(np.complex64) - centres) * normals.conj()).real / radii[owner]
    # What leaves the frame lands on its border, which is outside the FOV.
    rows, columns = pixels[1::2].clip(0, height - 1), pixels[::2].clip(0, width - 1)
    index = rows.astype(np.intp) * width + columns.astype(np.intp)

    mask, shadow = np.zeros(height * width, bool), np.zeros(height * width, np.float32)
    mask[index[np.abs(offset) <= 1]] = True
    if depths:
        profile = np.exp2(-np.square(np.square(offset)))
        np.maximum.at(shadow, index, np.concatenate(depths).astype(np.float32)[owner] * profile)
    return mask.reshape(frame.shape), shadow.reshape(frame.shape)


def clouds(random: np.random.Generator, cells: int, shape: tuple[int, int]) -> Plane:
    """Return smooth noise of about unit variance, with `cells` blobs across."""
    coarse = random.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)


def paint_retina(
    random: np.random.Generator, frame: Frame, disc: complex, disc_radius: float, macula: complex
) -> list[Plane]:
    """Paint small red, green and blue planes: mottled pigment, macula and disc, unevenly lit."""
    shape = SHADING_SIZE, SHADING_SIZE
    x, y = frame.axes(*shape)

    def spot(centre: complex, radius: float, edge: int = 1) -> Plane:
        squared = ((x - centre.real) ** 2 + (y - centre.imag) ** 2) / radius**2
        return np.asarray(np.exp2(-(np.minimum(squared, 30 ** (1 / edge)) ** edge)), np.float32)

    lamp = complex(*random.normal(0, 0.22, 2)) + 0.3 * disc
    light = (0.42 + 0.62 * spot(lamp, 1.15)) * (1 + 0.04 * clouds(random, 5, shape))
    mottle = 0.016 * clouds(random, 22, shape) + 0.014 * clouds(random, 80, shape)
    pigment = 0.2 * spot(macula, 0.2) + 0.17 * spot(macula, 0.055) + mottle
    pallor = 0.62 * spot(disc, disc_radius, edge=4) + 0.38 * spot(disc, 0.5 * disc_radius, edge=2)
    ground = random.uniform([190, 98, 42], [235, 125, 68]).tolist()
    return [
        light * (colour * (1 - absorbed * pigment) * (1 - pallor) + pale * pallor)
        for colour, absorbed, pale in zip(ground, (0.6, 1, 0.7), (285, 225, 135), strict=True)
    ]


def lesions(random: np.random.Generator, frame: Frame, macula: complex) -> Plane:
    """Return the share of light absorbed: positive in haemorrhages, negative in exudates."""
    absorbed = np.zeros(frame.shape, np.float32)
    clusters = macula + random.normal(0, 0.3, 3) + 1j * random.normal(0, 0.3, 3)
    for _ in range(random.integers(25, 60)):
        scatter = complex(*random.normal(0, 1, 2))
        if random.random() < 0.65:
            place, strength = random.choice(clusters) + 0.055 * scatter, -random.uniform(0.2, 0.55)
        else:
            place, strength = 0.42 * scatter, random.uniform(0.12, 0.3)
        size = PIXEL * frame.radius * (1.2 + min(random.exponential(1.8), 8))
        corners = size * random.uniform(0.55, 1.3, 9) * np.exp(2j * np.pi * np.arange(9) / 9)
        outline = (frame.centre + place * frame.radius + corners).view(np.float64).reshape(-1, 2)
        cv2.fillPoly(absorbed, [np.rint(16 * outline).astype(np.int32)], (strength,), shift=4)
    return np.asarray(cv2.GaussianBlur(absorbed, (0, 0), PIXEL * frame.radius), np.float32)


def photograph(
    random: np.random.Generator, retina: list[Plane], absorbed: Plane, inset: Plane, frame: Frame
) -> Image:
    """Return the image of the retina behind what absorbs its light, with blur and noise."""
    textured = absorbed + 0.012 * clouds(random, 220, frame.shape)
    blurred = cv2.GaussianBlur(textured, (0, 0), 0.75 * PIXEL * frame.radius)
    aperture = np.clip(inset / 2 + 0.4, 0, 1)
    noise = 4 + 1.7 * random.standard_normal(frame.shape, np.float32)
    channels = []
    # Blood absorbs green most and red least.
    for small, absorption in zip(retina, (0.4, 1.0, 0.65), strict=True):
        lit = cv2.resize(small, frame.shape[::-1]) * aperture * (1 - absorption * blurred)
        channels.append(np.clip(lit + noise, 0, 255).astype(np.uint8))
    return np.asarray(cv2.merge(channels), np.uint8)
