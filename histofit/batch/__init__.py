"""The same settings over many images."""
