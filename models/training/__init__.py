"""Training and measuring the networks. Needs the `train` extra."""
