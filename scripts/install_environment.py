"""Makes a folder match a conda environment file, on a machine that has no conda."""

import argparse
import asyncio
import subprocess
import sys
from pathlib import Path

import rattler
import yaml


async def install_conda_packages(channels: list[str], specs: list[str], prefix: Path, downloads: Path) -> None:
    installed = [rattler.PrefixRecord.from_path(record) for record in prefix.glob("conda-meta/*.json")]
    records = await rattler.solve(
        channels,
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        locked_packages=installed,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("downloads", type=Path)
    arguments = parser.parse_args()

    environment = yaml.safe_load(arguments.file.read_text())
    conda_specs = [entry for entry in environment["dependencies"] if isinstance(entry, str)]
    pip_specs = [spec for entry in environment["dependencies"] if isinstance(entry, dict) for spec in entry["pip"]]
    print(f"weft: installing into {arguments.prefix}: {', '.join(conda_specs + pip_specs)}", file=sys.stderr)

    asyncio.run(install_conda_packages(environment["channels"], conda_specs, arguments.prefix, arguments.downloads))
    if pip_specs:
        # -I keeps this installer's own packages and the user's out of pip's sight.
        pip = [str(arguments.prefix / "bin/python"), "-I", "-m", "pip"]
        subprocess.run([*pip, "install", "--quiet", "--root-user-action=ignore", *pip_specs], check=True)


if __name__ == "__main__":
    main()
