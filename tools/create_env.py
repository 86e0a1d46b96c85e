"""Create or update a conda-forge environment on a machine that has no conda.

Usage: create_env.py PACKAGE_LIST FOLDER. The environment goes in FOLDER/env.
"""

import asyncio
import importlib.util
import subprocess
import sys
import venv
from pathlib import Path
from types import ModuleType


def import_rattler(folder: Path) -> ModuleType:
    """Install py-rattler beside the environment, leaving the system's Python alone."""
    target = folder / "rattler"
    if not target.exists():
        python = sys.executable
        if importlib.util.find_spec("pip") is None:
            venv.create(folder / "pip", with_pip=True)
            python = str(folder / "pip/bin/python")
        install = [python, "-m", "pip", "install", "--quiet", "--target", str(target), "py-rattler"]
        subprocess.run(install, check=True)
    sys.path.insert(0, str(target))
    return importlib.import_module("rattler")


async def create_environment(package_list: Path, folder: Path) -> None:
    rattler = import_rattler(folder)
    lines = (line.strip() for line in package_list.read_text().splitlines())
    specs = [line for line in lines if line and not line.startswith("#")]
    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    # R's packages finish their installation in link scripts.
    await rattler.install(records, folder / "env", execute_link_scripts=True, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create_environment(Path(sys.argv[1]), Path(sys.argv[2]).resolve()))
