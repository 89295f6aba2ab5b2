"""Fine-tuning the shipped network on five labelled images: python -m perf.fine_tuning

It needs DRIVE, ARIA and the extra `nets`. The five are spread evenly over the training images.
"""

import tempfile
from pathlib import Path

import benchmark
from databases.catalog import default_data_dir
from perf.bench import Bench
from perf.timing import command

LABELLED = 5


def main() -> None:
    print("| Database | Shipped | Threshold tuned | Fine-tuned | Seconds | Yardsticks |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in ("drive", "aria"):
        with tempfile.TemporaryDirectory() as scratch:
            yardstick = Bench(default_data_dir(), Path(scratch)).yardstick
            split = five_label_split(name, Path(scratch, "five.csv"))
            options = ("--db", name, "--split", split, "--results", scratch)
            seconds, _ = command("train", "--method", "compact", "--init", "shipped", *options)
            rows = (
                benchmark.run(name, "compact", model="shipped", split=split, results=scratch),
                benchmark.tune(name, "compact", model="shipped", split=split, results=scratch),
                benchmark.run(name, "compact", init="shipped", split=split, results=scratch),
            )
        scores = " | ".join(f"{row['f1'][0]:.2f}" for row in rows)
        print(f"| {name} | {scores} | {seconds:.0f} | {seconds / yardstick:.0f} |")


def five_label_split(name: str, path: Path) -> Path:
    """Write the standard split with only five of its training images."""
    fold = benchmark.load(name).folds[0]
    training = [sample.id for sample in fold.train][:: len(fold.train) // LABELLED][:LABELLED]
    lines = [*(f"{id_},train" for id_ in training), *(f"{sample.id},test" for sample in fold.test)]
    path.write_text("\n".join(["id,split", *lines]))
    return path


if __name__ == "__main__":
    main()
