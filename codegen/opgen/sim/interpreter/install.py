"""Putting the interpreter into triton, under each name by which triton-ascend's kernels reach the language."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from types import MethodType, ModuleType
from typing import Any

import numpy as np
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.runtime import interpreter

from opgen.sim.interpreter import access, atomics, control, elementwise, extension, operators, reductions, shapes
from opgen.sim.interpreter.autotune import autotune
from opgen.sim.interpreter.blocks import Block, as_block, numpy_dtype
from opgen.sim.interpreter.casts import cast
from opgen.sim.interpreter.driver import Driver
from opgen.sim.interpreter.launch import launch
from opgen.sim.interpreter.source import runnable

_BUILTINS: dict[str, Callable[..., Any]] = {
    **access.BUILTINS,
    **atomics.BUILTINS,
    **control.BUILTINS,
    **elementwise.BUILTINS,
    **elementwise.MATH,
    **reductions.BUILTINS,
    **shapes.BUILTINS,
    **{name: extension.not_modelled(name) for name in ("dot_scaled", "inline_asm_elementwise", "map_elementwise")},
    "add": lambda x, y, sanitize_overflow=True: as_block(x) + y,
    "cast": cast,
    "mul": lambda x, y, sanitize_overflow=True: as_block(x) * y,
    "sub": lambda x, y, sanitize_overflow=True: as_block(x) - y,
}


def install() -> None:
    _adapt_tritons_interpreter()
    _replace_the_language()
    _add_ascends_modules()
    triton.JITFunction.run = launch
    # TRITON_INTERPRET=1 must not bring Triton's interpreter back. It has made Triton's own functions, if it is set.
    type(triton.knobs.runtime).interpret = False
    for kind in (triton.JITFunction, interpreter.InterpretedFunction):
        kind.__call__ = lambda kernel, *args, **kwargs: runnable(kernel.fn)(*args, **kwargs)
        kind.__get__ = lambda kernel, x, owner: MethodType(kernel, x) if isinstance(x, Block) else kernel
    triton.autotune = triton.runtime.autotune = autotune
    triton.runtime.driver.set_active(Driver())


def _adapt_tritons_interpreter() -> None:
    """It serves each built-in function that is not replaced, such as `tl.cat` and `tl.expand_dims`."""
    semantic = interpreter.interpreter_semantic
    triton._utils.is_power_of_two = lambda size: True
    interpreter._get_np_dtype = numpy_dtype
    semantic.builder.create_unsplat = lambda x: interpreter.TensorHandle(np.asarray(x.data), x.dtype)
    for dtype in (tl.dtype, tl.pointer_type, tl.block_type):
        dtype.to_ir = lambda self, builder: self
    for module in (tl, tl.core):
        for name, member in list(vars(module).items()):
            if tl.core.is_builtin(member):
                setattr(module, name, partial(member, _semantic=semantic))
                if name in vars(tl.tensor):
                    setattr(Block, name, _method(getattr(module, name)))
    type(semantic).tensor = tl.tensor = tl.core.tensor = Block


def _method(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **kwargs: function(*args, **kwargs)


def _replace_the_language() -> None:
    for name, function in _BUILTINS.items():
        for module in (tl, tl.core, tl.math):
            if hasattr(module, name):
                setattr(module, name, function)
        if hasattr(Block, name):
            setattr(Block, name, function)
    for name, method in (operators.METHODS | shapes.SLICES | {"to": cast}).items():
        setattr(Block, name, method)
    for name, method in operators.CONSTEXPR_METHODS.items():
        setattr(tl.constexpr, name, method)
    vars(tl).update(extension.ALSO_IN_TL, tanh=elementwise.MATH["tanh"])
    vars(tl.math).update(elementwise.MATH)


def _add_ascends_modules() -> None:
    functions = elementwise.LIBDEVICE | {"flip": reductions.flip}
    for name, member in list(vars(libdevice).items()):
        if callable(member):
            setattr(libdevice, name, extension.not_modelled(f"libdevice.{name}"))
    vars(libdevice).update(functions)
    # The package is `ascend` up to triton-ascend 3.2.0, and `cann` after it.
    for package in ("triton.language.extra.ascend", "triton.language.extra.cann"):
        _add_module(package, {})
        _add_module(f"{package}.libdevice", functions)
    _add_module("triton.language.extra.cann.extension", extension.MEMBERS)
    _add_module("triton.runtime.libentry", {"libentry": lambda: lambda kernel: kernel, "libtuner": autotune})
    # Importing `runtime` is what switches on triton-ascend's own autotune.
    _add_module("triton.backends.ascend", {})
    _add_module("triton.backends.ascend.runtime", {"autotune": autotune})


def _add_module(name: str, members: Mapping[str, Any]) -> None:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members)
    parent, _, last = name.rpartition(".")
    setattr(sys.modules[parent], last, module)
