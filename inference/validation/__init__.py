"""Measures the bundled networks on cases held out of their training. Needs the `train` extra."""
