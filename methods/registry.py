"""Every method, by name."""

from collections.abc import Mapping

from methods.azzopardi import Azzopardi
from methods.bankhead import Bankhead
from methods.contract import Method
from methods.frangi import frangi
from methods.networks.settings import Compact, TransUnet, TransUnetLandmark, Unet
from methods.nguyen import Nguyen
from methods.plugin import as_method
from methods.soares import Soares
from methods.sofka import Sofka
from methods.supervised import LongTrained

_CLASSICAL = (Azzopardi, Bankhead, Nguyen, Soares, Sofka)
_NETWORKS = (Unet, TransUnet, TransUnetLandmark, Compact)
_FRANGI = as_method(
    frangi, "frangi", origin="defaults chosen on DRIVE's training images", version=1
)

METHODS: Mapping[str, type[Method]] = {one.name: one for one in (*_CLASSICAL, _FRANGI, *_NETWORKS)}
LONG_TRAINING: Mapping[str, type[LongTrained]] = {
    name: one for name, one in METHODS.items() if issubclass(one, LongTrained)
}
CLASSICAL = tuple(one.name for one in _CLASSICAL)  # what `all` stands for
# Those whose usual setting comes from a paper or the thesis. Tables call the others' "default".
PUBLISHED = frozenset(METHODS) - {_FRANGI.name, Compact.name}
QUICK = tuple(name for name in METHODS if name not in LONG_TRAINING)  # those of the study
DEFAULT = Compact.name  # on databases that it never saw, its MCC beats every classical method's
