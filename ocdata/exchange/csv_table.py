"""One CSV file: a row a recording with its labels and feature vectors, or a row a rating."""

from pathlib import Path

from ocdata.exchange.contents import Contents, write_table


def write_csv(contents: Contents, path: Path) -> None:
    headers = [header for name in contents.features for header in contents.vector_headers(name)]
    write_table(path, contents.table, headers, list(map(contents.vectors, contents.features)))


def write_ratings(contents: Contents, path: Path) -> None:
    write_table(path, contents.ratings)
