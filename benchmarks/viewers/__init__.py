"""Programs that put the same three series on screen, work them, and print their figures."""
