"""DICOM files to slices to series."""
