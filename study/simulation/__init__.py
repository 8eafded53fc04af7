"""Procedural pelvic MRI for the demo, tests and training. Needs numpy and scipy alone."""

from study.simulation.implanting import implant
from study.simulation.scanning import SimulatedStudy, simulate
from study.simulation.tissues import Label

__all__ = ["Label", "SimulatedStudy", "implant", "simulate"]
