"""One CSV file: a row a recording, with its labels and one vector of each feature."""

from pathlib import Path

from ocdata.exchange.contents import Contents, write_table


def write_csv(contents: Contents, path: Path) -> None:
    write_table(path, contents.table, list(contents.features.values()))
