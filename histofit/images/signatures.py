"""Which format a file is in."""

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
