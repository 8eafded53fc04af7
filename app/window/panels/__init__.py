"""What stands beside the images: the form, the results and the risk tables."""
