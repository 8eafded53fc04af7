"""Values as people type them into a table. None is unknown; a `ValueError` is worded for users."""

import re
import unicodedata
from datetime import date, datetime

_UNKNOWN = {"", "-", "--", "–", "—", ".", "?", "***", "na", "n/a", "#n/a", "n.a.", "nan", "null"}
_UNKNOWN |= {"unknown", "unk", "not known", "not available", "missing"}
_YES = {"yes", "y", "true", "t", "1", "1.0", "present", "positive", "ja", "oui", "wahr", "vrai"}
_NO = {"no", "n", "false", "f", "0", "0.0", "absent", "negative", "nein", "non", "falsch", "faux"}


def word(text: str) -> str | None:
    """In lower case with single spaces, unless it says that the value is unknown."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).lstrip("'")
    return None if plain in _UNKNOWN else plain


def yes_no(text: str) -> bool | None:
    plain = word(text)
    if plain is not None and plain not in _YES | _NO:
        raise ValueError("is neither yes nor no")
    return None if plain is None else plain in _YES


def number(text: str) -> float | None:
    """With a decimal point or a decimal comma."""
    plain = word(text)
    if plain is None:
        return None
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", plain):
        raise ValueError("could hold a decimal or a thousands comma; write it without a comma")
    if not re.fullmatch(r"[+-]?(\d{1,15}([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,2})?", plain):
        raise ValueError("is not a number")
    return float(plain.replace(",", "."))


def whole_number(text: str) -> int | None:
    value = number(text)
    if value is not None and not value.is_integer():
        raise ValueError("is not a whole number")
    return None if value is None else int(value)


def day(text: str) -> date | None:
    from dateutil.parser import parse

    plain = word(text)
    if plain is None:
        return None
    if re.match(r"\d{4}", plain):
        day_first = [False]
    else:
        day_first = [True] if re.match(r"\d+\. ?\d+\.", plain) else [True, False]
    try:
        if not re.search(r"\d{4}", plain):
            raise ValueError
        # Whatever the text leaves out differs between the two defaults.
        readings = {
            parse(plain[:50].upper(), default=default, dayfirst=first, ignoretz=True).date()
            for first in day_first
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        }
    except (ValueError, OverflowError) as error:
        raise ValueError("is not a date; write it as year-month-day, like 2024-03-15") from error
    if len(readings) > 1:
        raise ValueError("could be several dates; write it as year-month-day, like 2024-03-15")
    return readings.pop()
