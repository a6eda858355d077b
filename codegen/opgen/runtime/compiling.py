"""What torch.compile must be told of a package, and cannot learn from its ops."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import torch
import torch.compiler.config

from .backend import chip_name
from .library import key_of
from .store import digest


def fingerprint(package: Path, library: Path) -> str:
    """Of all that a compiled graph can have taken in: checks, formulas, goldens, the runtime and the chip."""
    folders = ["_goldens", "_parallel", "_runtime"]
    paths = sorted(entry.path for folder in folders for entry in os.scandir(package / folder) if entry.is_file())
    return digest(key_of(library), chip_name(), *map(_read, paths))


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # twice as quick as pathlib, and each op has two files
        return file.readall()


def add_to_cache_keys(tag: str) -> None:
    """torch's caches on disk know an op only by its name. The tag is a setting of one thread, which users set too."""
    config: Any = torch.compiler.config
    if tag not in config.cache_key_tag:
        config.cache_key_tag += tag


@cache
def keep_random_calls_apart(name: str, overload: str) -> None:
    """AOTAutograd merges two equal calls unless their op is on its own list of random ops. It does not read the tag."""
    op = find_op(name, overload)
    if torch.Tag.nondeterministic_seeded not in op.tags:
        return
    from torch._functorch.compile_utils import rand_ops  # slow to import, and torch.compile has done so

    rand_ops.append(op.overloadpacket)
    namespace, _, base = name.partition("::")
    if twin := getattr(getattr(torch.ops, namespace), f"_{base}_recording", None):
        rand_ops.append(twin)
    if op._schema.is_mutable:
        # A graph has these in place of an op that writes to an argument.
        from torch._higher_order_ops.auto_functionalize import auto_functionalized, auto_functionalized_v2

        rand_ops += [auto_functionalized, auto_functionalized_v2]  # type: ignore[list-item]


def find_op(name: str, overload: str) -> Any:
    namespace, _, base = name.partition("::")
    return getattr(getattr(getattr(torch.ops, namespace), base), overload or "default")


def is_being_compiled() -> bool:
    return torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) is not None


def hide_from_dynamo(function: Callable[..., Any]) -> None:
    """After a graph break, Dynamo would compile the Python behind an op. `torch.compiler.disable` is slow to import."""
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
