"""The names that the page shows in place of ids. A user's own names stay as they were given."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from benchmark.reporting.markup import Table
from benchmark.reporting.page.groups import is_own, numbered
from benchmark.reporting.references import database_name, method_name
from benchmark.storage.records import SECOND_OBSERVER, Record
from databases.catalog import BUILTIN
from methods.registry import METHODS

_LONGEST_SETTING = 30  # letters in a legend, of a setting with many changes
_PARTIAL_COPY = re.compile(r"\d+ of \d+ images(?: \(no [^)]*\))?")


class Names:
    def __init__(self, records: Sequence[Record]) -> None:
        self.own_methods = sorted({record.method for record in records if is_own(record)})
        given = {*self.own_methods}
        for record in records:
            params, protocol = record.contender.params, record.protocol
            given |= {*protocol.place} if protocol.location else set()
            given |= {params.file, params.trained_on} - BUILTIN.keys()
        self._names = (
            {name: kind.display_name or name.capitalize() for name, kind in METHODS.items()}
            | {name: database_name(name) for name in BUILTIN}
            | {SECOND_OBSERVER: "Second observer"}
            | {name: name for name in given if name}
        )
        longest_first = map(re.escape, sorted(self._names, key=len, reverse=True))
        self._pattern = re.compile(rf"(?<![\w/=-])({'|'.join(longest_first)})(?![\w/=-])")

    def readable(self, text: str) -> str:
        """Return a label or note of the command line's tables, with names in place of ids."""
        text = _PARTIAL_COPY.sub(
            r"this copy has \g<0>, of which the split's test images are scored", text
        )
        return self._pattern.sub(lambda found: self._names[found[0]], text)

    def table(self, table: Table) -> Table:
        left = table.text_columns
        return replace(
            table,
            title=self.readable(table.title),
            header=[*map(self.readable, table.header)],
            rows=[[*map(self.readable, row[:left]), *row[left:]] for row in table.rows],
            notes=[*map(self.readable, table.notes)],
        )

    def short(self, records: Sequence[Record]) -> list[str]:
        """Return the methods' names, with what tells a method's several rows apart.

        A built-in method's name stands alone only for its published or default setting.
        """
        names = []
        for row in records:
            alike = [_setting_parts(other) for other in records if other.method == row.method]
            own = _setting_parts(row)
            telling = [part for part in own if not all(part in parts for parts in alike)]
            if len(alike) == 1 and not is_own(row):
                telling = [part for part in own if part not in ("", "published", "default")]
            setting = self.readable(" ".join(telling or own[:1]))
            if len(telling) > 2:
                setting = textwrap.shorten(setting, _LONGEST_SETTING, placeholder=" …")
            names.append(method_name(row) + f", {setting}" * bool(telling or alike[1:]))
        return numbered(names, "{} [{}]")


def _setting_parts(record: Record) -> list[str]:
    """Return where a row's setting comes from, and then each change."""
    origin = replace(record.contender, changes=None).setting_label
    return [origin, *record.contender.setting_label.removeprefix(origin).split()]
