"""Running an exported network without torch. ONNX Runtime is twice as fast here as OpenCV."""

from functools import lru_cache
from itertools import product

import numpy as np
import onnxruntime

from methods.arrays import Floats

MULTIPLE = 16  # the network halves a picture four times
_TILE = 1024  # px; larger pictures go in pieces, which bounds the memory
_OVERLAP = 112  # px; more than an output pixel sees to either side, so that pieces join exactly


def run_exported(graph: bytes, picture: Floats) -> Floats:
    """3 x H x W to H x W."""
    _, height, width = picture.shape
    padded = np.pad(picture, [(0, 0), (0, -height % MULTIPLE), (0, -width % MULTIPLE)])
    result = np.empty(padded.shape[1:], np.float32)
    for top, left in product(range(0, height, _TILE), range(0, width, _TILE)):
        above, before = min(top, _OVERLAP), min(left, _OVERLAP)
        rows = slice(top - above, top + _TILE + _OVERLAP)
        columns = slice(left - before, left + _TILE + _OVERLAP)
        (piece,) = _session(graph).run(None, {"picture": padded[None, :, rows, columns]})
        kept = piece[0, 0, above : above + _TILE, before : before + _TILE]
        result[top : top + _TILE, left : left + _TILE] = kept
    return result[:height, :width]


@lru_cache(maxsize=4)
def _session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the harness runs images in parallel
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
