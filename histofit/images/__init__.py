"""Path or array → Image: one file for each family of formats."""

from histofit.images.folder import image_files
from histofit.images.image import GRAY, RGB, Block, Image
from histofit.images.opening import open_image
from histofit.images.signatures import SUFFIXES

__all__ = ["GRAY", "RGB", "SUFFIXES", "Block", "Image", "image_files", "open_image"]
