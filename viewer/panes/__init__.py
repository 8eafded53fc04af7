"""One pane of the reading area: its image, what is drawn over it, and the mouse."""
