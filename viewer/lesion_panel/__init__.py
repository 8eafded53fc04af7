"""The reader's findings: lesions, measurements, key images and the impression."""

from viewer.lesion_panel.panel import LesionPanel

__all__ = ["LesionPanel"]
