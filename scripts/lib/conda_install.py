"""Install conda-forge packages into a prefix, with no conda on the machine."""

import argparse
import asyncio
import os
from pathlib import Path

import rattler


async def install(prefix: Path, packages: list[str], downloads: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--downloads", type=Path, required=True)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("packages", nargs="+")
    args = parser.parse_args()
    asyncio.run(install(args.prefix, args.packages, args.downloads))
    # rattler's threads now and then crash an interpreter that is shutting down.
    os._exit(0)
