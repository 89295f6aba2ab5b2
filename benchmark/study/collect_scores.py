"""Ship the study's scores, for --with-study: python -m benchmark.study.collect_scores"""

from pathlib import Path

from benchmark.analysis.rows import in_table_order
from benchmark.storage.records import Record, read_records
from benchmark.storage.study_rows import SHIPPED_STUDY, write_study


def collect(study: Path) -> list[Record]:
    """Return the records of the built-in databases."""
    return in_table_order(record for record in read_records(study) if not record.protocol.location)


if __name__ == "__main__":
    write_study(collect(Path("results/study")), SHIPPED_STUDY)
