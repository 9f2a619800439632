"""The outcome of tuning, as data and as a page."""

from ._data import Report, TaskReport, TimeBySize

__all__ = ["Report", "TaskReport", "TimeBySize"]
