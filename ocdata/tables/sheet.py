"""Rows of text that know where they came from, and collect their own problems."""

from dataclasses import dataclass, field

from ocdata.core.errors import Problem


@dataclass(eq=False)
class Row:
    file: str
    number: int | None
    values: dict[str, str]
    problems: list[Problem] = field(default_factory=list)

    def __getitem__(self, column: str) -> str:
        return self.values.get(column, "")

    @property
    def place(self) -> str:
        return f"{self.file} row {self.number}" if self.number else self.file

    def refuse(self, column: str | None, message: str, code: str = "invalid") -> None:
        speaker = self["speaker"] or None
        self.problems.append(Problem(self.file, message, self.number, column, speaker, code))


@dataclass
class Sheet:
    name: str
    columns: list[str]
    rows: list[Row]
    notices: list[str] = field(default_factory=list)

    def distinct(self, column: str) -> set[str]:
        return {row[column] for row in self.rows} - {""}

    def drop(self, column: str) -> None:
        self.columns.remove(column)
        for row in self.rows:
            row.values.pop(column, None)

    def rename(self, column: str, name: str) -> None:
        self.columns[self.columns.index(column)] = name
        for row in self.rows:
            row.values[name] = row.values.pop(column, "")
