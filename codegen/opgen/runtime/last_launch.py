"""For tests: which of its launches an op used."""

import ctypes

from . import loader


def take_last_launch() -> int:
    """The index of the launch that served the last call on the NPU, or -1 if that has been taken already."""
    record = ctypes.c_int.in_dll(ctypes.CDLL(str(loader.opened[0])), "opgen_last_launch")
    index, record.value = record.value, -1
    return index
