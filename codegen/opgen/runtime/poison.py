"""For tests: CPU outputs that show an element that a kernel did not write, and a write outside them."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

from . import loader


@contextmanager
def poisoned(byte: int = 0xFF) -> Iterator[None]:
    """New outputs start as this byte, which is NaN by default. So does a margin around each, which must stay so."""
    setting = ctypes.c_int.in_dll(ctypes.CDLL(str(loader.opened[0])), "opgen_poison_byte")
    before, setting.value = setting.value, byte
    try:
        yield
    finally:
        setting.value = before
