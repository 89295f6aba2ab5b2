"""Fit the models that ship: python -m benchmark.shipped.fit_models

Only training images of the two CC BY databases are used, so the models may be redistributed, and
may still be scored on HRF's standard split and on CHASE_DB1's first-n split.
"""

from dataclasses import replace

from benchmark.context import open_context
from benchmark.models import SHIPPED, write_model
from benchmark.options import Options
from benchmark.settings import Setting, published
from benchmark.sources import open_databases
from benchmark.training import Training
from methods.contract import PREPROCESSINGS
from methods.registry import METHODS
from methods.supervised import Supervised

SPLITS = {"chase": "first-n", "hrf": "standard"}
SOURCE = "8 images of CHASE_DB1 and 15 of HRF"


def main() -> None:
    options = Options()
    databases = [open_databases([name], replace(options, split=SPLITS[name]))[0] for name in SPLITS]
    entries = [entry for database in databases for entry in database.folds[0].train]
    with open_context(options) as context:
        for method in (one for one in METHODS.values() if issubclass(one, Supervised)):
            for number, variant in enumerate(method.shipped_variants):
                anchors = tuple(
                    (published(method, name, {}).anchors[0][0], method(**variant).scaled(ratio))
                    for name, ratio in ((name, method.presets[name].ratio) for name in SPLITS)
                )
                for preprocess in PREPROCESSINGS:
                    setting = Setting(method, "", anchors, {"preprocess": preprocess})
                    model = Training(setting, entries, SOURCE, context).model()
                    write_model(model, SHIPPED / f"{method.name}-{preprocess}-{number}.npz")


if __name__ == "__main__":
    main()
