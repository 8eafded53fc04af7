"""What joins the parts: window, worker, report and command line."""

VERSION = "0.2.0"
