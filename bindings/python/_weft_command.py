"""The `weft` command of a wheel. It is outside the package, so that it starts without importing NumPy."""

import os
import subprocess
import sys
from pathlib import Path


def main() -> int:
    command = [str(Path(__file__).with_name("weft") / "bin" / "weft"), *sys.argv[1:]]
    if sys.platform == "win32":  # Its exec does not keep the process.
        return subprocess.call(command)
    os.execv(command[0], command)
