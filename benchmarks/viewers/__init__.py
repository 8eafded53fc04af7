"""Three viewers of the same three series. Each module is a program that prints its figures."""
