"""Turn a wheel that was built on Debian into one that carries its libraries, and their licences."""

import argparse
import importlib.metadata
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

# Their code is compiled into Tercel's own files, so no library gives them away.
HEADER_PACKAGES = [
    "libboost1.81-dev",
    "libcli11-dev",
    "libflatbuffers-dev",
    "libprotozero-dev",
    "libxxhash-dev",
    "nlohmann-json3-dev",
    "opencl-c-headers",
]


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def only(folder: Path, pattern: str = "*") -> Path:
    (path,) = folder.glob(pattern)
    return path


def unpack(wheel: Path, folder: Path) -> Path:
    output_of("wheel", "unpack", wheel, "--dest", folder)
    return only(folder)


def restore_programs(tree: Path, original: Path) -> None:
    """Put the programs back where auditwheel left Python scripts that start them.

    Those scripts add the interpreter's start to every command, and lose their way after
    `pip install --user` or `--target`.
    """
    for program in (tree / "tercel.scripts").iterdir():
        in_scripts = f"*.data/scripts/{program.name}"
        packages = output_of("patchelf", "--print-rpath", only(original, in_scripts)).split(":")
        folders = ":".join(f"{package}:{package}.libs" for package in packages)
        output_of("patchelf", "--force-rpath", "--set-rpath", folders, program)
        program.replace(only(tree, in_scripts))
    (tree / "tercel.scripts").rmdir()


def packages_of(libraries: Path) -> set[str]:
    """The Debian packages from which auditwheel took its renamed copies."""
    names = [re.sub(r"-[0-9a-f]{8}(?=\.)", "", path.name) for path in libraries.iterdir()]
    architecture = sysconfig.get_config_var("MULTIARCH")
    owners = output_of("dpkg-query", "--search", *(f"*/{architecture}/{name}" for name in names))
    return {line.partition(":")[0] for line in owners.splitlines()}


def licences_of(packages: set[str]) -> dict[str, str]:
    licences = {name: Path("/usr/share/doc", name, "copyright").read_text() for name in packages}
    # Debian's notices only point to the text of a common licence.
    notices = "".join(licences.values())
    for path in Path("/usr/share/common-licenses").iterdir():
        if re.search(rf"{re.escape(str(path))}(?![\w-]|\.\d)", notices):
            licences[path.name] = path.read_text()
    return licences


def licences_of_the_bindings() -> dict[str, str]:
    nanobind, numpy = map(importlib.metadata.distribution, ["nanobind", "numpy"])
    robin_map = nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h").read_text()
    licences = {
        "nanobind": nanobind.read_text("licenses/LICENSE"),
        "numpy": numpy.read_text("licenses/LICENSE.txt"),
        "robin-map": robin_map.partition("#ifndef")[0],
    }
    return {name: text or sys.exit(f"{name} has no licence") for name, text in licences.items()}


def add_licences(tree: Path) -> None:
    packages = packages_of(tree / "tercel.libs").union(HEADER_PACKAGES)
    licences = licences_of(packages) | licences_of_the_bindings()
    info = only(tree, "*.dist-info")
    (info / "licenses/bundled").mkdir()
    for name, text in licences.items():
        (info / "licenses/bundled" / name).write_text(text)
    own = "License-File: LICENSE\n"
    fields = own + "".join(f"License-File: bundled/{name}\n" for name in sorted(licences))
    metadata = info / "METADATA"
    metadata.write_text(metadata.read_text().replace(own, fields, 1))


def bundle(wheel: Path, scratch: Path) -> Path:
    # The programs' way to the library exists only once they are installed.
    output_of(
        "auditwheel", "repair", wheel, "--exclude", "libtercel.so", "-w", scratch / "repaired"
    )
    tree = unpack(only(scratch / "repaired"), scratch / "tree")
    restore_programs(tree, unpack(wheel, scratch / "original"))
    add_licences(tree)
    output_of("wheel", "pack", tree, "--dest-dir", scratch)
    return only(scratch, "*.whl")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("folder", type=Path, help="where the result goes")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        bundled = bundle(arguments.wheel, Path(scratch))
        result = Path(shutil.copy(bundled, arguments.folder))
    print(f"{result}: {result.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
