"""Ship the pixel counts that `benchmark audit` needs: python -m benchmark.study.count_pixels"""

import json
from pathlib import Path

from benchmark.analysis.auditing.census import SHIPPED_COUNTS, count_pixels
from benchmark.storage.files import write_file
from databases.catalog import ALL, BUILTIN, default_data_dir, open_database


def collect(name: str, data: Path) -> dict[str, object]:
    database = open_database(name, data)
    images = count_pixels(database.entries.values(), quiet=False)
    return {
        "reference": database.observers[0],
        "fov": database.fov_source,
        "note": database.note,
        "untested": {
            split: sorted(images.keys() - open_database(name, data, split).test_entries.keys())
            for split in (*BUILTIN[name].splits, "leave-one-out")
        },
        "images": images,
    }


if __name__ == "__main__":
    content = {name: collect(name, default_data_dir()) for name in ALL}
    write_file(SHIPPED_COUNTS, json.dumps(content, separators=(",", ":")).encode() + b"\n")
