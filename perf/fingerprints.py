"""The margins of the leak guard on the five databases: python -m perf.fingerprints

Copies must reach the threshold of similarity, and different photographs must stay below it.
"""

from collections.abc import Callable

import cv2
import numpy as np

from benchmark.base.fingerprints import COPY_SIMILARITY, image_fingerprint, similarities
from databases.catalog import BUILTIN, default_data_dir, is_present, open_database
from methods.arrays import Image


def resized(image: Image, side: int, interpolation: int = cv2.INTER_AREA) -> Image:
    return np.asarray(cv2.resize(image, (side, side), interpolation=interpolation), np.uint8)


def recompressed(image: Image, quality: int) -> Image:
    _, content = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(content, cv2.IMREAD_COLOR_RGB), np.uint8)


def cropped(image: Image, share: float) -> Image:
    top, left = (round(share * side) for side in image.shape[:2])
    return image[top:-top, left:-left]


def framed(image: Image, level: int, sides: tuple[int, int]) -> Image:
    """Return a small JPEG copy inside a margin of one grey level, `sides` high and wide."""
    margins = [(side, side) for side in (*sides, 0)]
    return recompressed(np.pad(resized(image, 256), margins, constant_values=level), 90)


COPIES: dict[str, Callable[[Image], Image]] = {
    "resized to 512 x 512": lambda image: resized(image, 512, cv2.INTER_CUBIC),
    "JPEG of quality 50": lambda image: recompressed(image, 50),
    "224 x 224, and JPEG of quality 75": lambda image: recompressed(resized(image, 224), 75),
    "grey": lambda image: np.dstack([cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)] * 3),
    "green channel": lambda image: image[..., [1, 1, 1]],
    "mirrored": lambda image: image[:, ::-1],
    "turned by 90 degrees": np.rot90,
    "gamma 0.7": lambda image: (255 * np.linspace(0, 1, 256) ** 0.7).astype(np.uint8)[image],
    "2 % cut from each side": lambda image: cropped(image, 0.02),
    "5 % cut from each side": lambda image: cropped(image, 0.05),
    "256 x 256 in a white margin, as JPEG": lambda image: framed(image, 255, (20, 20)),
    "256 x 256 between grey bars, as JPEG": lambda image: framed(image, 114, (32, 0)),
}


def main() -> None:
    data = default_data_dir()
    originals: dict[str, str] = {}
    copies: dict[str, list[float]] = {kind: [] for kind in COPIES}
    for name in (name for name in BUILTIN if is_present(name, data)):
        for entry in open_database(name, data).entries.values():
            image = entry.load().image
            original = originals[f"{name} {entry.id}"] = image_fingerprint(image)
            for kind, change in COPIES.items():
                copy = image_fingerprint(np.ascontiguousarray(change(image)))
                copies[kind].append(similarities([copy], [original])[0])
    print(f"{len(originals)} photographs. A similarity from {COPY_SIMILARITY} counts as a copy.\n")
    print("| Copy | Lowest similarity | Median | Missed |\n|---|--:|--:|--:|")
    for kind, found in copies.items():
        missed = sum(value < COPY_SIMILARITY for value in found)
        print(f"| {kind} | {min(found):.2f} | {np.median(found):.2f} | {missed} |")
    nearest = {
        name: similarities([own], [item for key, item in originals.items() if key != name])[0]
        for name, own in originals.items()
    }
    print("\nThe photographs that are most similar to another:")
    for name in sorted(nearest, key=nearest.__getitem__, reverse=True)[:6]:
        print(f"{nearest[name]:.2f}  {name}")


if __name__ == "__main__":
    main()
