"""torch's global settings that would move a golden's results."""

import threading

import torch

# Older versions of torch have one setting for all backends.
_precision = getattr(torch._C, "_get_fp32_precision_getter", None)
_LOWER = ("tf32", "bf16")


class DefaultSettings:
    """While any thread is inside, new tensors are float32, and the CPU does not multiply them in lower precision."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        # What to go back to, where that differs.
        self._dtype: torch.dtype | None = None
        self._had_mkldnn = False

    def __enter__(self) -> None:
        with self._lock:
            self._inside += 1
            if torch.get_default_dtype() != torch.float32:
                self._dtype = torch.get_default_dtype()
                torch.set_default_dtype(torch.float32)
            # Only oneDNN takes up the offer of lower precision.
            if _allows_lower_precision() and torch._C._get_mkldnn_enabled():
                self._had_mkldnn = True
                torch._C._set_mkldnn_enabled(False)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if self._inside:
                return
            if self._dtype:
                torch.set_default_dtype(self._dtype)
                self._dtype = None
            if self._had_mkldnn:
                torch._C._set_mkldnn_enabled(True)
                self._had_mkldnn = False


def _allows_lower_precision() -> bool:
    if _precision:
        return _precision("mkldnn", "matmul") in _LOWER or _precision("mkldnn", "conv") in _LOWER
    return torch.get_float32_matmul_precision() != "highest"


default_settings = DefaultSettings()
