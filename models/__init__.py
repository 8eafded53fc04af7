"""The two networks, their input preparation and their cards."""
