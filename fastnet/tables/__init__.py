"""Tables as people save them, and models that carry their own preparation of the columns."""

from fastnet import extras

extras.require("tables", "reading or writing a table")

from fastnet.tables.model import TableModel

__all__ = ["TableModel"]
