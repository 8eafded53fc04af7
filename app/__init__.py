"""What joins the parts: window, worker, report and command line."""
