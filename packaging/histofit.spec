# The PyInstaller recipe, which build.py runs. PyInstaller supplies the names in capitals, and Analysis.
import sys

from PyInstaller.utils.hooks import collect_submodules, copy_metadata

sys.path.insert(0, SPECPATH)
import contents
from icons import icon_file
from macos.package import INFO
from notices import write_notices
from product import APP, IDENTIFIER, MAC_APP, PACKAGING, ROOT, VERSION

# The About box reads each library's version from its metadata.
versions = [entry for requirement in contents.REQUIREMENTS for entry in copy_metadata(requirement.name)]
found = Analysis(
    [str(PACKAGING / "launch.py")],
    pathex=[str(ROOT)],
    datas=contents.DATA + contents.stubs() + versions,
    hiddenimports=contents.hidden_imports() + collect_submodules("histofit"),
    excludes=contents.unused_modules() + contents.foreign_modules(),
    hookspath=[str(PACKAGING / "hooks")],
    module_collection_mode=dict.fromkeys(contents.LOOSE_PACKAGES, "pyc"),
)
own = contents.python_libraries()
binaries = [(name, own.get(name, source), kind) for name, source, kind in found.binaries]
files = [entry for entry in binaries + found.datas if contents.is_wanted(*entry)]
notices = write_notices(name for name, *_ in found.pure + files)
files.append(("histofit/resources/licences.txt", str(notices), "DATA"))
modules = PYZ(found.pure)
# This hook loads Qt in every process, even one that draws nothing. On Linux, Qt finds its plugins without it.
scripts = [entry for entry in found.scripts if (sys.platform, entry[0]) != ("linux", "pyi_rth_pyside6")]


def program(name, **options):
    return EXE(modules, scripts, name=name, exclude_binaries=True, upx=False, **options)


if sys.platform == "win32":
    # A Windows program either always has a console or never has one, so there is one of each.
    icon = str(icon_file(".ico"))
    programs = [program("histofit", icon=icon), program("histofit-gui", icon=icon, console=False)]
else:
    programs = [program("histofit", console=sys.platform != "darwin")]
folder = COLLECT(*programs, files, name=APP.name, upx=False)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name=MAC_APP.name,
        icon=str(icon_file(".icns")),
        bundle_identifier=IDENTIFIER,
        version=VERSION,
        info_plist=INFO,
    )
