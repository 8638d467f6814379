"""Replaces PyInstaller's stock hook, which collects all of astropy. We read FITS and nothing else."""

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

hiddenimports = [
    *collect_submodules("astropy.constants", lambda name: "tests" not in name),
    "astropy.io.fits.hdu.compressed._compression",
]
# The unit parser rewrites its tables unless it finds them as files.
datas = collect_data_files("astropy", include_py_files=True, includes=["CITATION", "units/format/*tab.py"])
