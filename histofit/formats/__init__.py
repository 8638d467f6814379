"""Path or array → Image: one file for each family of formats."""

from histofit.formats.folder import image_files
from histofit.formats.image import GRAY, RGB, Block, Image
from histofit.formats.opening import open_image
from histofit.formats.signatures import SUFFIXES

__all__ = ["GRAY", "RGB", "SUFFIXES", "Block", "Image", "image_files", "open_image"]
