"""Training and measuring a network on a hospital's own table of cases."""
