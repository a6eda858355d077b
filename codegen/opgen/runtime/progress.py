"""Telling the user, on stderr, why an import is taking a while."""

import sys
import time


class Progress:
    """One line that rewrites itself on a terminal, and a line per step anywhere else."""

    def __init__(self, title: str, steps: int) -> None:
        self._steps = steps
        self._done = 0
        self._start = time.monotonic()
        self._terminal = sys.stderr.isatty()
        print(title, file=sys.stderr, flush=True)

    def step(self, name: str) -> None:
        self._done += 1
        line = f"  [{self._done}/{self._steps}] {name} ({time.monotonic() - self._start:.0f} s)"
        if self._terminal:
            print(f"\r\x1b[K{line}", end="\n" if self._done == self._steps else "", file=sys.stderr, flush=True)
        else:
            print(line, file=sys.stderr, flush=True)
