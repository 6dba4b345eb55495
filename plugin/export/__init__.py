"""A run as files that need no FiftyOne: a report to read, and a table of its samples."""

from ._csv import export_csv
from ._files import check_destination
from ._html import export_report

__all__ = ["check_destination", "export_csv", "export_report"]
