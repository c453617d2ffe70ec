"""`python -m ptxkit` runs this package's `ptx`, whichever `ptx` is first on `PATH`."""

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path


def _program() -> Path:
    name = "ptx.exe" if sys.platform == "win32" else "ptx"
    recorded = [Path(file.locate()) for file in metadata.files("ptxkit") or [] if file.name == name]
    # `pip install --target` moves the program after it has recorded its place.
    for program in [*recorded, Path(__file__).parents[1] / "bin" / name]:
        if program.is_file():
            return program
    sys.exit(f"error: {name} is missing from this installation of ptxkit")


if __name__ == "__main__":
    command = [str(_program()), *sys.argv[1:]]
    if sys.platform == "win32":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)
