"""A machine with no OpenCL driver of its own and no compiler."""

import shutil

from heddle.toolchains.families import FAMILIES


def bare_machine(folder, monkeypatch):
    """Returns the OpenCL vendors folder and the only folder on PATH, which holds the linker."""
    vendors, programs = folder / "vendors", folder / "bin"
    vendors.mkdir()
    programs.mkdir()
    (programs / "ld").symlink_to(shutil.which("ld"))
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("OCL_ICD_VENDORS", str(vendors))
    monkeypatch.setenv("XDG_DATA_HOME", str(folder / "data"))
    for name in ("OCL_ICD_FILENAMES", "HEDDLE_CLANGD"):
        monkeypatch.delenv(name, raising=False)
    for family in FAMILIES.values():
        monkeypatch.setattr(family, "USUAL_FOLDERS", ())
    return vendors, programs
