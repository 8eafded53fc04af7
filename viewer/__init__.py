"""Widgets that draw a study."""
