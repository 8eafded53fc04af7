"""The reading window: what joins the viewer, the networks, the store and the report."""
