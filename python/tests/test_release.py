import hashlib
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from kit import REPOSITORY
from packaging.utils import parse_wheel_filename

# Cross-compiling takes minutes, so this go writes a script that names its target.
STAND_IN = """#!/bin/sh
while [ "$1" != -o ]; do shift; done
printf '#!/bin/sh\\necho %s\\n' "$GOOS/$GOARCH" >"$2/filter"
chmod +x "$2/filter"
"""

PLATFORMS = {
    "linux/amd64": {"manylinux_2_17_x86_64", "musllinux_1_1_x86_64"},
    "linux/arm64": {"manylinux_2_17_aarch64", "musllinux_1_1_aarch64"},
    "darwin/amd64": {"macosx_12_0_x86_64"},
    "darwin/arm64": {"macosx_12_0_arm64"},
}


def test_each_wheel_has_the_binary_of_its_tag(monkeypatch: pytest.MonkeyPatch) -> None:
    for part in ("scripts", "python", "docs", "configs"):
        shutil.copytree(REPOSITORY / part, Path("clone", part))
    for part in ("LICENSE", "README.md", "CHANGELOG.md", "CONTRIBUTING.md"):
        shutil.copy(REPOSITORY / part, "clone")
    go = Path("tools/go").absolute()
    go.parent.mkdir()
    go.write_text(STAND_IN)
    go.chmod(0o755)
    monkeypatch.setenv("PATH", f"{go.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}")

    subprocess.run(["clone/scripts/release.sh", "v1.2.3-rc.1-4-gabc"], check=True)

    sums = Path("clone/dist/robotsieve-v1.2.3-rc.1-4-gabc.sha256").read_text()
    found = {}
    for wheel in Path("clone/dist").glob("*.whl"):
        _, version, _, tags = parse_wheel_filename(wheel.name)
        assert str(version) == "1.2.3rc1+4.gabc"
        assert {(tag.interpreter, tag.abi) for tag in tags} == {("py3", "none")}
        assert f"{hashlib.sha256(wheel.read_bytes()).hexdigest()}  {wheel.name}\n" in sums
        with zipfile.ZipFile(wheel) as archive:
            binary = archive.getinfo("robotsieve/bin/filter")
            assert binary.external_attr >> 16 & 0o111 == 0o111
            found[archive.read(binary).decode().split()[-1]] = {tag.platform for tag in tags}
    assert found == PLATFORMS
