"""Numbers and flags as tables spell them. Each `ValueError` ends a sentence that begins with the cell."""

import re

SCIENTIFIC = re.compile(r"[0-9](?:[.,][0-9]+)?[eE][+-]?[0-9]{1,2}")

_TOO_LARGE = 10**15
_PLAIN = re.compile(r"([0-9]+)(?:[.,]([0-9]+))?")
_GROUPED = re.compile(r"([1-9][0-9]{0,2}([,. '’_\xa0\u202f])[0-9]{3}(?:\2[0-9]{3})*)(?:(?!\2)[.,]([0-9]+))?")
_FLAGS = {
    **dict.fromkeys(["1", "1.0", "true", "t", "yes", "y", "on"], True),
    **dict.fromkeys(["0", "0.0", "false", "f", "no", "n", "off"], False),
}


def number(cell: str, *, point_is_decimal: bool = False) -> float:
    """Zero or more, with either decimal mark and any mark between thousands.

    `1.024` could be either, so it is refused unless the caller knows.
    """
    if cell.isascii() and cell.isdigit():
        value = float(cell)
    elif SCIENTIFIC.fullmatch(cell):
        value = float(cell.replace(",", "."))
    else:
        value = _marked_number(cell, point_is_decimal)
    if value >= _TOO_LARGE:
        raise ValueError("is too large")
    return value


def _marked_number(cell: str, point_is_decimal: bool) -> float:
    grouped, plain = _GROUPED.fullmatch(cell), _PLAIN.fullmatch(cell)
    if plain and (not grouped or (point_is_decimal and "." in cell)):
        return float(cell.replace(",", "."))
    if plain:
        readings = f"{plain[1]}{plain[2]} or {plain[1]} and a fraction"
        raise ValueError(f"could be {readings}; write it without a mark between thousands or decimals")
    if grouped:
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    raise ValueError("is negative" if _PLAIN.fullmatch(cell.removeprefix("-")) else "is not a number")


def whole_number(cell: str) -> int:
    value = number(cell)
    if not value.is_integer():
        raise ValueError("is not a whole number")
    return int(value)


def yes_or_no(cell: str) -> bool:
    if (flag := _FLAGS.get(cell.casefold())) is None:
        raise ValueError("is not yes or no, true or false, or 1 or 0")
    return flag
