"""Puts the binary into the wheel.

By default Go builds it for this machine. scripts/release.sh instead gives a static binary in ROBOTSIEVE_BINARY, its
OS/ARCH in ROBOTSIEVE_TARGET, and its version in ROBOTSIEVE_VERSION.
"""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# A static binary needs no C library, so it suits both glibc and musl. Go 1.26 needs macOS 12.
PLATFORMS = {
    "linux/amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
}


def wheel_version() -> str:
    """Spells a tag, or what git describe says, as Python wants it: v1.2.3-4-gabc is 1.2.3+4.gabc."""
    described = os.environ.get("ROBOTSIEVE_VERSION", "devel")
    tag = re.match(r"v?(\d+(?:\.\d+)+(?:-?(?:alpha|beta|rc)\.?\d+)?)", described)
    public = tag[1] if tag else "0"
    rest = described[tag.end() :] if tag else described
    local = ".".join(re.findall(r"[A-Za-z0-9]+", rest))
    return f"{public}+{local}" if local else public


def build_binary(repository: Path, binary: Path) -> None:
    if not (repository / "go.mod").exists():
        raise RuntimeError(f"{repository} is no clone of robotsieve: build ./python in a clone, or install a wheel")
    if shutil.which("go") is None:
        raise RuntimeError("building robotsieve needs Go on the PATH: install Go, or install a wheel of a release")

    subprocess.run(["go", "build", "-ldflags=-s -w", "-o", binary, "./cmd/filter"], cwd=repository, check=True)


class BinaryHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("an editable install would lack the binary: install without -e")

        repository = Path(self.root).parent
        self.scratch = tempfile.TemporaryDirectory()
        binary = Path(self.scratch.name, "filter")
        if "ROBOTSIEVE_BINARY" in os.environ:
            platform = PLATFORMS[os.environ["ROBOTSIEVE_TARGET"]]
            shutil.copy(os.environ["ROBOTSIEVE_BINARY"], binary)
        else:
            platform = re.sub(r"[-.]", "_", sysconfig.get_platform())
            build_binary(repository, binary)

        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform}"
        build_data["force_include"][str(binary)] = "robotsieve/bin/filter"
        build_data["force_include"][str(repository / "LICENSE")] = "robotsieve/LICENSE"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
