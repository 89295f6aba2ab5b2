"""How well estimated FOVs agree with published masks, and a contact sheet of ARIA's.

python perf/fov_agreement.py --data DIR --masks DIR [--sheet aria.png]
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from databases.fov import estimate_fov
from databases.images import read_image, read_mask
from databases.sample import Image, Mask

TILE = 256, 192  # width, height
COLUMNS = 8


def published_masks(data: Path, masks: Path) -> dict[str, dict[Path, Path]]:
    """For each database in its official layout, the mask of each photograph."""
    return {
        "DRIVE": {
            path: path.parents[1] / "mask" / f"{path.stem}_mask.gif"
            for path in data.glob("DRIVE/*/images/*.tif")
        },
        "HRF": {
            path: data / "HRF" / "mask" / f"{path.stem}_mask.tif"
            for path in data.glob("HRF/images/*.[jJ][pP][gG]")
        },
        "STARE": {
            path: masks / "STARE" / f"{path.stem}.png"
            for path in data.glob("STARE/stare-images/*.ppm")
        },
        "CHASE_DB1": {
            path: masks / "CHASE_DB1" / f"{path.stem}.png" for path in data.glob("CHASE_DB1/*.jpg")
        },
    }


def dice(a: Mask, b: Mask) -> float:
    return float(2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b)))


def tile(path: Path) -> Image:
    """The photograph, brightened so that a dim rim shows, with the surround painted blue."""
    image = read_image(path)
    bright = (255 * (np.arange(256) / 255) ** 0.45).astype(np.uint8)[image]
    bright[~estimate_fov(image), 2] = 255
    small = cv2.resize(bright, TILE, interpolation=cv2.INTER_AREA)
    cv2.putText(small, path.stem, (2, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 255))
    return np.asarray(small, np.uint8)


def contact_sheet(paths: list[Path]) -> Image:
    tiles = [tile(path) for path in paths]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % COLUMNS)
    return np.vstack([np.hstack(tiles[at : at + COLUMNS]) for at in range(0, len(tiles), COLUMNS)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds DRIVE/, HRF/ and so on")
    parser.add_argument("--masks", type=Path, required=True, help="holds STARE/ and CHASE_DB1/")
    parser.add_argument("--sheet", type=Path, help="write ARIA's contact sheet to this PNG file")
    options = parser.parse_args()
    aria = sorted(options.data.glob("ARIA/*_markups/*.tif"))
    if options.sheet and not aria:
        parser.error(f"--sheet needs ARIA's photographs under {options.data / 'ARIA'}")

    print(f"{'database':10} images  mean Dice  least Dice")
    for name, pairs in published_masks(options.data, options.masks).items():
        if not pairs or not all(mask.exists() for mask in pairs.values()):
            print(f"{name:10} photographs or masks are missing")
            continue
        scores = [dice(estimate_fov(read_image(path)), read_mask(pairs[path])) for path in pairs]
        print(f"{name:10} {len(scores):6} {np.mean(scores):10.4f} {min(scores):11.4f}")
    if options.sheet and not cv2.imwrite(str(options.sheet), contact_sheet(aria)[..., ::-1]):
        parser.error(f"cannot write {options.sheet}")


if __name__ == "__main__":
    main()
