"""Paths in, studies out."""

from study.reading.choosing import assign
from study.reading.opening import open_one, open_paths

__all__ = ["assign", "open_one", "open_paths"]
