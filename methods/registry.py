"""The built-in methods, by name."""

from collections.abc import Mapping
from pkgutil import resolve_name

from methods.contract import Method
from methods.plugin import Plugin
from methods.supervised import LongTrained

# A new method needs a line here and nothing else outside its own file.
_REGISTERED = (
    "methods.azzopardi:Azzopardi",
    "methods.bankhead:Bankhead",
    "methods.nguyen:Nguyen",
    "methods.soares:Soares",
    "methods.sofka:Sofka",
    "methods.frangi:Frangi",
    "methods.networks.settings:Unet",
    "methods.networks.settings:TransUnet",
    "methods.networks.settings:TransUnetLandmark",
    "methods.networks.settings:Compact",
)

METHODS: Mapping[str, type[Method]] = {
    method.name: method for method in map(resolve_name, _REGISTERED)
}
LONG_TRAINING: Mapping[str, type[LongTrained]] = {
    name: method for name, method in METHODS.items() if issubclass(method, LongTrained)
}
QUICK = tuple(name for name in METHODS if name not in LONG_TRAINING)  # those of the study
CLASSICAL = tuple(name for name in QUICK if not issubclass(METHODS[name], Plugin))  # `all`
DEFAULT = "compact"  # on databases that it never saw, its MCC beats every classical method's
# Those whose presets come from a paper or the thesis. Tables call the others' setting "default".
PUBLISHED = frozenset(
    name for name, method in METHODS.items() if method.presets is not Method.presets
) - {"frangi", "compact"}
