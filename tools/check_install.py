"""Run the main job outside the checkout, after each way of installing: `make check-install`.

Usage: check_install.py [BASE_PYTHON]. Every route installs the last commit.
"""

import contextlib
import os
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def run(*command: object, **variables: object) -> None:
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    environment.pop("PYTHONPATH", None)
    subprocess.run([str(part) for part in command], env=environment, check=True)


def pip(python: Path, *arguments: object) -> None:
    run(python, "-m", "pip", "--quiet", *arguments)


def announce(route: str) -> None:
    print(f"\n== {route}", flush=True)


def new_python(base: str) -> Path:
    run(base, "-m", "venv", "venv")
    return Path("venv", "Scripts/python.exe" if os.name == "nt" else "bin/python").absolute()


def check_python_routes(python: Path) -> None:
    announce("A wheel, with only the core requirements")
    run(sys.executable, "-m", "build", "--outdir", "dist", "--quiet", "source")
    pip(python, "install", *Path("dist").glob("*.whl"))
    run(python, ROOT / "tools" / "core_jobs.py")
    announce("pip, from a git URL")
    pip(python, "uninstall", "--yes", "climatorch")
    pip(python, "install", f"git+{ROOT.as_uri()}")
    run(python, ROOT / "tools" / "core_jobs.py")
    # From here on, R must find the module that it bundles.
    pip(python, "uninstall", "--yes", "climatorch")


def new_library(name: str) -> Path:
    Path(name).mkdir()
    return Path(name).absolute()


def run_demo(python: Path, library: Path, *prefix: str) -> None:
    report = library.with_suffix(".html")
    script = "library(climatorch, lib.loc = Sys.getenv('LIBRARY')); source(Sys.getenv('DEMO'))"
    places = {"LIBRARY": library, "DEMO": ROOT / "tools" / "demo.R", "RETICULATE_PYTHON": python}
    run(*prefix, "Rscript", "-e", script, report, **places)
    report.unlink()


def run_read_only(python: Path, library: Path) -> None:
    # Root ignores permissions, unless it gives that up.
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    prefix = ["setpriv", "--bounding-set=-dac_override"] if is_root else []
    paths = [library, *library.rglob("*")]
    try:
        for path in paths:
            path.chmod(path.stat().st_mode & ~WRITABLE)
        run_demo(python, library, *prefix)
        if written := set(library.rglob("*")) - set(paths):
            sys.exit(f"The library was written to: {min(written)}")
    finally:
        for path in paths:
            path.chmod(path.stat().st_mode | stat.S_IWUSR)


def check_r_routes(python: Path) -> None:
    announce("An R tarball")
    run("R", "CMD", "build", "source")
    library = new_library("from tarball")
    run("R", "CMD", "INSTALL", "-l", library, *Path().glob("climatorch_*.tar.gz"))
    untouched = shutil.copytree(library, Path("read-only").absolute())
    run_demo(python, library)
    announce("A read-only library")
    run_read_only(python, untouched)
    announce("R, from a git URL")
    library = new_library("from git")
    script = "remotes::install_git(Sys.getenv('URL'), git = 'external', dependencies = FALSE, "
    script += "force = TRUE, lib = Sys.getenv('LIBRARY'))"
    run("Rscript", "-e", script, URL=ROOT.as_uri(), LIBRARY=library)
    run_demo(python, library)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        # R CMD build copies its whole folder, which in the checkout includes .conda/.
        run("git", "clone", "--quiet", ROOT, "source")
        core_python = new_python(sys.argv[1] if len(sys.argv) > 1 else sys.executable)
        check_python_routes(core_python)
        check_r_routes(core_python)
    announce("Every route works")
