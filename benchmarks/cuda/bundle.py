"""Pack a build, with the libraries that it links to, for a machine that has a GPU and no Tercel."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.command_line import new_parser

# Those of the C and C++ runtimes stay the machine's own.
SYSTEM = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")


def dependencies(binary: Path) -> dict[str, Path]:
    listing = subprocess.check_output(["ldd", binary], text=True)
    found = re.findall(r"(\S+) => (/\S+)", listing)
    return {name: Path(path) for name, path in found if not SYSTEM.match(name)}


def gather(build: Path, root: Path) -> None:
    without_caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(__file__).parents[1], root / "benchmarks", ignore=without_caches)
    shutil.copytree(build / "python/tercel", root / "tercel", ignore=without_caches)
    shutil.move(root / "benchmarks/cuda/run", root)
    (root / "bin").mkdir()
    (root / "lib").mkdir()
    programs = [build / "bin/tercel", build / "tests/tercel_tests"]
    for program in programs:
        shutil.copy(program, root / "bin")
    for binary in [*programs, *(build / "python/tercel").glob("*.so")]:
        for name, path in dependencies(binary).items():
            shutil.copy(path, root / ("bin" if name.startswith("libtercel") else "lib") / name)
    subprocess.check_call(["strip", "--strip-unneeded", *root.glob("bin/*"), *root.glob("*/*.so")])


def main() -> None:
    parser = new_parser()
    parser.add_argument("build", type=Path)
    build = parser.parse_args().build.resolve()
    with tempfile.TemporaryDirectory() as folder:
        name = "tercel-cuda"
        gather(build, Path(folder) / name)
        archive = Path(shutil.make_archive(str(build / name), "gztar", folder, name))
    print(f"{archive}: {archive.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
