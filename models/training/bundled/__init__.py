"""The recipes that make the bundled weights from the public data."""
