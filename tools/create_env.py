"""Create or update a conda-forge environment on a machine that has no conda."""

import argparse
import asyncio
from pathlib import Path

import rattler


async def create_environment(package_list: Path, prefix: Path) -> None:
    lines = (line.strip() for line in package_list.read_text().splitlines())
    specs = [line for line in lines if line and not line.startswith("#")]
    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    # R's packages finish their installation in link scripts.
    await rattler.install(records, prefix, execute_link_scripts=True, show_progress=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package_list", type=Path)
    parser.add_argument("prefix", type=Path)
    arguments = parser.parse_args()
    asyncio.run(create_environment(arguments.package_list, arguments.prefix.resolve()))
