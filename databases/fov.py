"""The field of view (FOV) of a fundus photograph: an ellipse and straight cuts through its rim.

Rays from a point inside the FOV look for the rim, and curves are fitted to what they find. Only a
thumbnail and the pixels on the rays are read, so the cost hardly grows with the picture.
"""

from dataclasses import dataclass
from math import inf

import cv2
import numpy as np
from numpy.typing import NDArray

from databases.margins import LIGHTEST_SURROUND, remove_margin
from databases.sample import Image, Mask

type Floats = NDArray[np.float64]
type Disc = tuple[float, float, float]  # x, y, radius

# A curve c is c0 x + c1 y + c2 (x² + y²) + c3 (x² - y²) + c4 2xy = 1 around the rays' origin.
# Lines, circles and ellipses differ only in how many terms they use, so they share all the code.
type Curve = Floats
LINE, CIRCLE, ELLIPSE = 2, 3, 5
NO_CURVE = np.zeros(ELLIPSE)  # no ray ever meets it

RAYS = 360
ANGLES = (np.arange(RAYS) + 0.5) * (2 * np.pi / RAYS)  # none along an axis: no division by zero
COS, SIN = np.cos(ANGLES), np.sin(ANGLES)
TERMS = np.stack([COS, SIN, np.ones(RAYS), COS**2 - SIN**2, 2 * COS * SIN])  # at distance 1

BLACK = 8  # grey level up to which a whole picture counts as black
WHITE = 235  # grey level from which the corners count as a white surround
LIT = 0.1  # share of a thumbnail's range of brightness from which a pixel counts as lit
LEAST_STEP = 6  # grey levels across the rim
RIM_LEVEL = 0.3  # share of that step at which the published masks put the rim
LEAST_RAYS = 12  # that a curve has to rest on; more where their contrast is low
MOST_CUTS = 4
MOST_MARGINS = 4  # of different colours
SMALLEST_EYE = 0.25  # radius of a further eye, as a share of the largest one's


@dataclass(frozen=True)
class Rim:
    """What the rays found. Distances are in pixels from the origin, one for each ray."""

    origin: tuple[float, float]  # x, y
    distance: Floats  # to the rim; NaN where a ray met none
    contrast: Floats  # share of the brightness that is lost there
    frame: Floats  # to the edge of the picture
    tolerance: float  # within which a rim point lies on a curve


def estimate_fov(image: Image) -> Mask:
    """Estimate the FOV of an RGB photograph, without its notch, any text or a page's margin.

    A picture with no surround is all FOV, and a black one has none.
    """
    if is_black(image):
        return np.zeros(image.shape[:2], bool)
    photograph, top, left = image, 0, 0
    for _ in range(MOST_MARGINS):
        if not (found := remove_margin(photograph)):
            break
        page, (rows, columns) = found
        photograph, top, left = page[rows, columns], top + rows.start, left + columns.start
    white = has_white_surround(photograph)
    disc = largest_disc(*lit_thumbnail(photograph, white))
    rim = find_rim(photograph, white, disc)
    fov = fill(fit_outline(rim), rim.origin, (photograph.shape[0], photograph.shape[1]))
    if photograph is image:
        return fov
    bottom, right = np.subtract(image.shape[:2], fov.shape) - (top, left)
    return np.pad(fov, ((top, bottom), (left, right)))


def shows_several_eyes(image: Image) -> bool:
    """Whether the picture has a second lit region with a rim of its own, as a stereo pair has."""
    if found := remove_margin(image):
        image = found[0]
    white = has_white_surround(image)
    # The lower level finds an eye that is much darker than the other.
    for level in (LIT, LIT / 3):
        lit, stride = lit_thumbnail(image, white, level)
        x, y, radius = largest_disc(lit, stride)
        rows, columns = stride * np.indices(lit.shape)
        other = largest_disc(lit & (np.hypot(columns - x, rows - y) > radius), stride)
        if other[2] < max(SMALLEST_EYE * radius, 8):
            continue
        # Short rays, since one that goes on into a third eye finds no lasting fall.
        outline = fit_outline(find_rim(image, white, other, reach=1.5))
        dx, dy = x - other[0], y - other[1]
        terms = np.array([dx, dy, dx**2 + dy**2, dx**2 - dy**2, 2 * dx * dy])
        if any(curve @ terms > 1 for curve in outline):
            return True
    return False


def is_black(image: Image) -> bool:
    # A few rows settle it for a photograph, which saves a pass over all its pixels.
    return bool(image[::64].max() <= BLACK and image.max() <= BLACK)


def has_white_surround(image: Image) -> bool:
    return bool(np.median(image[[0, 0, -1, -1], [0, -1, 0, -1]].min(axis=1)) >= WHITE)


def find_rim(image: Image, white: bool, disc: Disc, reach: float = 5) -> Rim:
    """Find on each ray from the disc's centre the sharp fall to a surround that stays dark.

    `reach` is the rays' length in radii of the disc.
    """
    height, width = image.shape[:2]
    x, y, room = disc
    frame = np.minimum(
        np.where(COS > 0, width - 1 - x, -x) / COS, np.where(SIN > 0, height - 1 - y, -y) / SIN
    )

    def along_rays(distances: Floats) -> NDArray[np.float32]:
        within = np.clip(distances, 0, frame[:, None])
        rows = (y + 0.5 + within * SIN[:, None]).astype(np.intp)
        columns = (x + 0.5 + within * COS[:, None]).astype(np.intp)
        return brightness(image[rows, columns], white).astype(np.float32)

    # The limit keeps the samples dense on a FOV that is small in its frame.
    coarse = np.minimum(frame, reach * room)[:, None] * np.linspace(0, 1, 128)
    profiles = along_rays(coarse)
    rough = coarse[np.arange(RAYS), steepest_lasting_fall(profiles)]
    spacing = max(room / 300, 0.5)
    offsets = spacing * np.arange(-20, 21)
    index, outside, step = sharp_step(along_rays(rough[:, None] + offsets))
    distance = rough + offsets[0] + spacing * index

    # Behind a thick vessel the ray is lit again; behind the rim only text is.
    behind = coarse > distance[:, None]
    lit_again = behind & (profiles > (outside + 0.2 * step)[:, None])
    is_rim = (outside <= LIGHTEST_SURROUND) & (4 * lit_again.sum(axis=1) < behind.sum(axis=1))
    # Neither an edge deep inside the lit disc nor the dim last row of a video frame is a rim.
    is_rim &= (distance > max(2, room / 2)) & (distance < frame - 2)
    contrast = step / np.maximum(outside + step, 1)
    return Rim((x, y), np.where(is_rim, distance, np.nan), contrast, frame, 1 + room / 250)


def brightness(pixels: Image, white_surround: bool) -> NDArray[np.uint8]:
    """Return the distance from black, or from white, in the channel where it is largest."""
    if white_surround:
        pixels = ~pixels
    return np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])


def lit_thumbnail(image: Image, white_surround: bool, level: float = LIT) -> tuple[Mask, int]:
    """Return which pixels of a thumbnail are lit, and its stride in the image."""
    stride = max(1, min(image.shape[:2]) // 96)
    thumbnail = cv2.medianBlur(brightness(image[::stride, ::stride], white_surround), 3)
    darkest, brightest = int(thumbnail.min()), int(thumbnail.max())
    return thumbnail >= darkest + level * (brightest - darkest), stride


def largest_disc(lit: Mask, stride: int) -> Disc:
    """Return the largest lit disc, which no text or notch can hold, in pixels of the image."""
    depth = cv2.distanceTransform(np.pad(lit, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    # In a long frame many points tie; the middle one sees both ends.
    deepest = np.argwhere(depth == depth.max())
    row, column = deepest[len(deepest) // 2]
    return float(column * stride), float(row * stride), float(depth[row, column] * stride)


def steepest_lasting_fall(profiles: NDArray[np.float32]) -> NDArray[np.intp]:
    """Return where in each row the brightness falls by the largest factor and stays low.

    A factor, because a dim rim must win over a bright lesion; lasting, because a vessel is not.
    """
    padded = np.pad(profiles, ((0, 0), (2, 2)), mode="edge")
    before = cv2.erode(padded, np.ones((1, 3), np.uint8), anchor=(2, 0))[:, 1:-3]
    after = cv2.dilate(padded, np.ones((1, 10), np.uint8), anchor=(0, 0))[:, 3:-1]
    # The offset discounts falls from dark to black, such as the margin of a scanned slide.
    fall = (before + np.float32(40)) / (after + np.float32(40))
    return np.asarray(fall.argmax(axis=1))


def sharp_step(profiles: NDArray[np.float32]) -> tuple[Floats, Floats, Floats]:
    """Return each row's step down: its fractional index (NaN unless sharp), foot and height."""
    smooth = cv2.blur(profiles, (3, 1), borderType=cv2.BORDER_REPLICATE).astype(np.float64)
    rows = np.arange(len(smooth))
    half = 5  # samples on either side of the middle of a step
    drops = smooth[:, : -2 * half] - smooth[:, 2 * half :]
    start = drops.argmax(axis=1)
    step = drops[rows, start]
    window = smooth[rows[:, None], start[:, None] + np.arange(2 * half + 1)]
    outside = window[:, -1]
    level = (outside + RIM_LEVEL * step)[:, None]
    # The share of each interval above the level adds up to the place where it is crossed.
    high = np.maximum(window[:, :-1], window[:, 1:])
    above = np.clip((high - level) / (np.abs(np.diff(window)) + 1e-6), 0, 1).sum(axis=1)
    sharp = (step >= LEAST_STEP) & (step > 0.6 * (smooth[:, 0] - smooth[:, -1]))
    beyond = np.where(np.arange(smooth.shape[1]) > start[:, None] + 2 * half, smooth, 0)
    lasting = beyond.max(axis=1) < level[:, 0]
    return np.where(sharp & lasting, start + above, np.nan), outside, step


def fit_outline(rim: Rim) -> list[Curve]:
    ellipse = fit_ellipse(rim)
    return ellipse + fit_cuts(rim, ellipse)


def fit_ellipse(rim: Rim) -> list[Curve]:
    """Return the circle or ellipse of the rim, if there is one."""
    found = ~np.isnan(rim.distance)
    circle, circle_score = consensus(rim, found, CIRCLE)
    ellipse, ellipse_score = consensus(rim, found, ELLIPSE)
    # Where part of the rim has faded a circle extrapolates better, so an ellipse has to earn it.
    best = ellipse if ellipse_score > 1.1 * circle_score + 3 else circle
    return [best] if is_supported(best, rim, [], share=0.3) else []


def fit_cuts(rim: Rim, ellipse: list[Curve]) -> list[Curve]:
    """Fit straight edges, at any angle, to the rim points that lie inside the ellipse."""
    cuts: list[Curve] = []
    while len(cuts) < MOST_CUTS:
        inside = rim.distance < nearest(ellipse + cuts) - 2 * rim.tolerance
        line, _ = consensus(rim, inside, LINE)
        if not is_supported(line, rim, ellipse + cuts, share=0.5):
            break
        cuts.append(line)
    return cuts


def consensus(rim: Rim, usable: Mask, terms: int) -> tuple[Curve, float]:
    """Fit a curve to the usable rim points by RANSAC, and return it with its score."""
    rays = np.flatnonzero(usable)
    if len(rays) < LEAST_RAYS:
        return NO_CURVE, 0.0
    distance = rim.distance[rays]
    unit = distance.mean()  # keeps the normal equations well conditioned
    powers = np.array([1, 1, 2, 2, 2])
    design = (TERMS[:, rays].T * (distance[:, None] / unit) ** powers)[:, :terms]

    def solve(points: Floats) -> Floats:
        normal = points.transpose(0, 2, 1) @ points + 1e-9 * np.eye(terms)
        curves = np.zeros((len(points), ELLIPSE))
        curves[:, :terms] = np.linalg.solve(normal, points.sum(axis=1)[..., None])[..., 0]
        return np.asarray(curves / unit**powers)

    def judge(curves: Floats) -> tuple[Floats, Mask]:
        misfit = (distance - crossings(curves, rays)) / rim.tolerance
        # A point inside may be on a cut, but one outside speaks against the curve.
        score = np.maximum(1 - misfit**2, 0).sum(axis=1) - 0.5 * (misfit > 1).sum(axis=1)
        if terms != LINE:
            score[~is_plausible_ellipse(curves, rim)] = -inf
        return score, np.abs(misfit) < 1

    # Neighbours tend to lie on one curve, so each trial draws from a stretch of the rim.
    random, trials = np.random.default_rng(0), 32 * (terms - 1)
    stretch = random.uniform(0.1, 1, (trials, 1)) ** (2 if terms == LINE else 0.5)
    spread = (np.arange(terms) + random.random((trials, terms))) / terms
    picks = ((random.random((trials, 1)) + stretch * spread) * len(rays)).astype(int) % len(rays)
    score, agree = judge(solve(design[picks]))
    for keep in (8, 4, 2):
        curves = solve(design * agree[np.argsort(-score, kind="stable")[:keep], :, None])
        score, agree = judge(curves)
    best = score.argmax()
    return (curves[best], float(score[best])) if score[best] > 0 else (NO_CURVE, 0.0)


def is_plausible_ellipse(curves: Floats, rim: Rim) -> Mask:
    """Whether each curve is closed, at most twice as long as wide, and not nearly a line."""
    roundness = curves[:, 2]
    slope = np.hypot(curves[:, 0], curves[:, 1])
    largest_radius = 6 * rim.frame.max()
    round_enough = np.hypot(curves[:, 3], curves[:, 4]) < 0.6 * roundness
    return np.asarray(
        round_enough & (slope**2 + 4 * roundness < (2 * roundness * largest_radius) ** 2)
    )


def is_supported(curve: Curve, rim: Rim, outline: list[Curve], share: float) -> bool:
    """Whether at least that share of the rays that get as far as the curve found the rim on it."""
    expected = nearest([curve])
    stopped = rim.distance < expected - rim.tolerance
    arriving = (expected < np.minimum(rim.frame, nearest(outline))) & ~stopped
    agreeing = arriving & (rim.distance < expected + rim.tolerance)
    evidence = np.minimum(1.5 * rim.contrast[agreeing], 1).sum()
    return bool(evidence >= LEAST_RAYS and agreeing.sum() >= share * arriving.sum())


def crossings(curves: Floats, rays: NDArray[np.intp]) -> Floats:
    """Return the distance at which each ray meets each curve (curves x rays); huge if never."""
    linear, square = curves[:, :2] @ TERMS[:2, rays], curves[:, 2:] @ TERMS[2:, rays]
    root = np.sqrt(np.maximum(linear**2 + 4 * square, 0))
    return np.asarray(2 / np.maximum(linear + root, 1e-9))


def nearest(curves: list[Curve]) -> Floats:
    """Return the distance at which each ray leaves the region that the curves enclose."""
    distances = crossings(np.reshape(curves, (-1, ELLIPSE)), np.arange(RAYS))
    return np.asarray(distances.min(axis=0, initial=inf))


def fill(outline: list[Curve], origin: tuple[float, float], shape: tuple[int, int]) -> Mask:
    """Return the pixels inside every curve. The region is convex, so each row is one run."""
    height, width = shape
    y = np.arange(height) - origin[1]
    left, right = np.full(height, -inf), np.full(height, inf)
    for c in outline:
        # Inside is a x² + b x < room. This form of the roots also holds for a line, where a is 0.
        a, b = max(c[2] + c[3], 1e-20), c[0] + 2 * c[4] * y
        room = 1 - c[1] * y - (c[2] - c[3]) * y**2
        discriminant = b**2 + 4 * a * room
        q = -(b + np.copysign(np.sqrt(np.maximum(discriminant, 1e-40)), b)) / 2
        left = np.maximum(left, np.where(discriminant > 0, np.minimum(q / a, -room / q), inf))
        right = np.minimum(right, np.maximum(q / a, -room / q))
    starts, stops = np.clip(np.ceil(np.stack([left, right]) + origin[0]), 0, width).astype(int)
    fov = np.zeros(shape, bool)
    for row, start, stop in zip(fov, starts.tolist(), stops.tolist(), strict=True):
        row[start:stop] = True
    return fov
