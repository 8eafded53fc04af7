"""Cystoscopy stills and video."""

from viewer.cystoscopy.view import CystoscopyView

__all__ = ["CystoscopyView"]
