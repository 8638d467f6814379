"""macOS: what the .app tells Finder, and the disk image."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from product import BUILD, DIST, EXTENSIONS, MAC_APP, PROJECT_EXTENSION, VERSION, download_name

#: "Alternate" offers the app under Open With, and lets the Dock take drops, without making it the default.
VIEWER = {"CFBundleTypeRole": "Viewer", "LSHandlerRank": "Alternate"}
OWNER = {"CFBundleTypeRole": "Editor", "LSHandlerRank": "Owner"}
INFO = {
    "CFBundleVersion": VERSION,
    "CFBundleDocumentTypes": [
        {"CFBundleTypeName": "Image", "CFBundleTypeExtensions": EXTENSIONS, **VIEWER},
        {"CFBundleTypeName": "histofit project", "CFBundleTypeExtensions": [PROJECT_EXTENSION], **OWNER},
        {"CFBundleTypeName": "Folder of slices", "LSItemContentTypes": ["public.folder"], **VIEWER},
    ],
    "LSApplicationCategoryType": "public.app-category.graphics-design",
    "NSHighResolutionCapable": True,
}


def package() -> Iterator[Path]:
    volume = BUILD / "volume"
    # ditto keeps the links and attributes that the bundle's ad hoc signature covers.
    subprocess.run(["ditto", MAC_APP, volume / MAC_APP.name], check=True)
    (volume / "Applications").symlink_to("/Applications")
    image = DIST / f"{download_name('macos')}.dmg"
    options = ["-volname", "histofit", "-srcfolder", volume, "-fs", "HFS+", "-format", "ULMO"]
    subprocess.run(["hdiutil", "create", *options, image], check=True)
    yield image
