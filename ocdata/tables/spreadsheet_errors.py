"""Cells in which a spreadsheet shows an error in place of a value."""

import re

# Stands for a formula whose result the file does not hold.
UNCALCULATED = "#UNCALCULATED!"
# A lookup that found nothing, and what SPSS writes for a missing value.
NO_VALUE = re.compile(r"#(N/A|N/B|NV|N/D|NULL!|LEEG!)", re.IGNORECASE)
# A spreadsheet saves CSV files with the errors' names in its own language.
ERROR = re.compile(
    r"#[A-Z][A-Z/0_ ]+[!?]|#(VALUE|REF|NAME|NUM|ERROR|GETTING_DATA|DIV/0)|#{3,}|(Err|Fout):5\d\d"
)


def is_error(cell: str) -> bool:
    """
    >>> [is_error(cell) for cell in ("#REF!", "#WAARDE!", "Err:502", "#N/A", "#3")]
    [True, True, True, False, False]
    """
    return bool(ERROR.fullmatch(cell)) and not NO_VALUE.fullmatch(cell)


def error_message(cell: str) -> str:
    if cell == UNCALCULATED:
        return (
            "the file holds a formula here, but not its result. Open it in a spreadsheet program, "
            "let it recalculate, and save it again."
        )
    return f'"{cell}" is a spreadsheet\'s error. Correct the formula or empty the cell.'
