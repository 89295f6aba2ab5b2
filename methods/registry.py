"""Every method, by name."""

from collections.abc import Mapping

from methods.azzopardi import Azzopardi
from methods.bankhead import Bankhead
from methods.contract import Method
from methods.nguyen import Nguyen
from methods.soares import Soares
from methods.sofka import Sofka

METHODS: Mapping[str, type[Method]] = {
    method.name: method for method in (Azzopardi, Bankhead, Nguyen, Soares, Sofka)
}
