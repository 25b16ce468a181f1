"""The one reader: from the files that people have to rows of text, position, time and user.

sources (paths, streams) -> formats (raw columns) -> layout (their roles) -> convert -> rows

A layout is decided once for all the files that have the same columns, from the declaration of a
known export or else from usual names and the values of the whole input.
"""

lazy from spatialfocus.reading.convert import KEEP
lazy from spatialfocus.reading.options import ReadKeywords, ReadOptions
lazy from spatialfocus.reading.report import Report
lazy from spatialfocus.reading.rows import Rows, open_documents, open_rows
lazy from spatialfocus.reading.sources import Inputs

__all__ = [
    "KEEP",
    "Inputs",
    "ReadKeywords",
    "ReadOptions",
    "Report",
    "Rows",
    "open_documents",
    "open_rows",
]
