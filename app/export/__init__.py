"""Results as files for other programs: JSON, tables, NIfTI and DICOM."""
