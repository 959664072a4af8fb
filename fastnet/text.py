"""Showing text that came from a user."""


def printable(text: str) -> str:
    """Spell out control characters, so that a name can neither end a line nor style it."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
