"""A method's parameters and published settings as a table."""

from benchmark.reporting.markup import Table
from benchmark.settings.setting import published
from methods.contract import Method
from methods.parameters import typed


def parameter_table(method: type[Method]) -> Table:
    settings = {name: published(method, name, {}).anchors[0][1] for name in method.presets}
    parameters = method.parameters().items()
    return Table(
        title=f"{method.name}: {method.summary}",
        header=["Parameter", "Symbol", *settings],
        rows=[
            [
                name,
                parameter.symbol,
                *(typed(getattr(setting, name)) for setting in settings.values()),
            ]
            for name, parameter in parameters
        ],
        text_columns=2,
        notes=[
            *(
                f"{name}: {parameter.meaning}; {parameter.values}."
                for name, parameter in parameters
            ),
            *([f"This is {method.caveat}."] if method.caveat else []),
            f"Source: {method.citation}",
        ],
    )
