"""Files that ship with the application: weights, cards, icons and theme."""

from pathlib import Path

FOLDER = Path(__file__).parent
