"""Compiles a package for aarch64, with this machine's headers of torch. There is no torch for it to link with."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from opgen.runtime.compiler import Compiler, Target
from opgen.runtime.sources import RUNTIME

os.environ["CXX"] = "aarch64-linux-gnu-g++"
package = Path(sys.argv[1]).absolute()
parts = {
    "CPU": (Target.find(npu=False), [*package.glob(f"{RUNTIME}/opgen/*.cpp"), *package.glob("csrc/*.cpp")]),
    "NPU": (Target.find(npu=True), list(package.glob(f"{RUNTIME}/torch_npu/*.cpp"))),
}
with TemporaryDirectory() as scratch:
    for name, (target, sources) in parts.items():
        unit = Path(scratch, f"{name}.cpp")
        unit.write_text("".join(f'#include "{source}"\n' for source in sorted(sources)))
        flags = ["-std=c++20", "-Wall", "-Wextra", "-Werror", *target.include_flags, f"-I{package / RUNTIME}"]
        Compiler.find().run(*flags, "-c", unit, "-o", unit.with_suffix(".o"))
        print(f"the {name} part's {len(sources)} files compile for aarch64")
