"""The PDF report. Uses no widget, so it runs in any thread and without a display."""
