"""Reads numbers and flags. Each `ValueError` ends a sentence that begins with the cell."""

import re

_PLAIN = re.compile(r"[0-9]+(?:[.,][0-9]+)?(?:[eE][+-]?[0-9]{1,2})?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,. '’_\xa0\u202f])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")
_YES, _NO = ("1", "1.0", "true", "t", "yes", "y", "on"), ("0", "0.0", "false", "f", "no", "n", "off")


def number(cell: str, *, point_is_decimal: bool = False) -> float:
    """Read zero or more, with either decimal mark and any mark between thousands. `1.024` could be either."""
    if grouped := _GROUPED.fullmatch(cell):
        if not _PLAIN.fullmatch(cell):
            cell = cell.replace(grouped[1], "")
        elif not (point_is_decimal and "." in cell):
            readings = f"{cell[:-4]}{cell[-3:]} or {cell[:-4]} and a fraction"
            raise ValueError(f"could be {readings}; write it without a mark between thousands or decimals")
    elif not _PLAIN.fullmatch(cell):
        raise ValueError("is negative" if _PLAIN.fullmatch(cell.removeprefix("-")) else "is not a number")
    if (value := float(cell.replace(",", "."))) >= 10**15:
        raise ValueError("is too large")
    return value


def whole_number(cell: str) -> int:
    if not (value := number(cell)).is_integer():
        raise ValueError("is not a whole number")
    return int(value)


def yes_or_no(cell: str) -> bool:
    if cell.casefold() not in _YES + _NO:
        raise ValueError("is neither true nor false; write yes or no, true or false, or 1 or 0")
    return cell.casefold() in _YES
