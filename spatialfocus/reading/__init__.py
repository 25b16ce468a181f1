"""The one reader: from the files that people have to rows of text, position, time and user.

sources (paths, streams) -> formats (raw columns) -> layout (their roles) -> convert -> rows
"""

from spatialfocus.reading.convert import KEEP
from spatialfocus.reading.options import ReadOptions
from spatialfocus.reading.report import Report
from spatialfocus.reading.rows import Rows, open_documents, open_rows
from spatialfocus.reading.sources import Inputs

__all__ = ["KEEP", "Inputs", "ReadOptions", "Report", "Rows", "open_documents", "open_rows"]
