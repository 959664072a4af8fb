"""Checks of how a text file is said to be written, for the commands and for Python alike."""

import io

from fastnet.options import OptionError


def encoding(flag: str, name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise OptionError(f"{flag} must name an encoding, such as cp1252; got {name!r}") from None
    return name


def separator(flag: str, text: str) -> str:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(text.lower(), text)
    if (
        len(separator) != 1
        or not separator.isascii()
        or separator in '"\r\n'
        or separator.isalnum()
    ):
        raise OptionError(f"{flag} must be one punctuation mark, tab or space; got {text!r}")
    return separator
