"""Every method, by name."""

from collections.abc import Mapping

from methods.azzopardi import Azzopardi
from methods.contract import Method

METHODS: Mapping[str, type[Method]] = {method.name: method for method in (Azzopardi,)}
