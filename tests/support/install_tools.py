"""Installs the real programs that the tests drive into the folder named on the command line."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

import rattler

CONDA_PACKAGES = ["micropython 1.29.*", "mosquitto 2.0.*", "nodejs >=20"]
WASM = "@micropython/micropython-webassembly-pyscript"
NPM_PACKAGES = [f"{WASM}@1.29.0-6", f"micropython-oldest@npm:{WASM}@1.24.1", "axe-core@4.14.1"]
# Home Assistant needs a Python of its own, and leaves its integrations' packages to us.
HOME_ASSISTANT_PYTHON = ["python 3.14.*", "uv"]
HOME_ASSISTANT = [
    "homeassistant==2026.12.4",
    "aiohasupervisor==0.11.0",
    "fnv-hash-fast==2.0.3",
    "ical==14.3.1",
    "paho-mqtt==2.1.0",
    "psutil-home-assistant==0.0.1",
    "SQLAlchemy==2.1.9",
]


async def install_from_conda_forge(packages, prefix):
    records = await rattler.solve(
        ["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=False)


def install_home_assistant(prefix):
    asyncio.run(install_from_conda_forge(HOME_ASSISTANT_PYTHON, prefix))
    uv, python = prefix / "bin" / "uv", prefix / "bin" / "python"
    command = [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", python]
    subprocess.run([*command, *HOME_ASSISTANT], check=True)


def install_chromium():
    if shutil.which("chromium"):
        return
    if shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        command = ["apt-get", "install", "-qq", "--no-install-recommends", "chromium"]
    else:
        command = [sys.executable, "-m", "playwright", "install", "chromium"]
    subprocess.run(command, check=True)


def main(folder):
    asyncio.run(install_from_conda_forge(CONDA_PACKAGES, folder / "conda"))
    os.environ["PATH"] = f"{folder / 'conda' / 'bin'}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["npm", "install", "--silent", "--prefix", folder, *NPM_PACKAGES], check=True)
    install_home_assistant(folder / "home-assistant")
    install_chromium()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
