"""Running a command whose end is the end of opgen's own."""

import signal
import subprocess
from collections.abc import Mapping, Sequence

from opgen.errors import OpgenError

STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


def run_child(command: Sequence[str], env: Mapping[str, str], stdout: int | None = None) -> int:
    """The command's exit code, or minus the signal that ended it. A request to stop goes on to the command."""
    try:
        child = subprocess.Popen(command, env=env, stdout=stdout)
    except OSError as error:
        raise OpgenError(f"cannot run {command[0]}: {error.strerror}") from None
    # A terminal sends Ctrl-C to the child too, which may want to go on.
    handlers = {signal.SIGINT: signal.signal(signal.SIGINT, lambda *_: None)}
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            handlers[number] = signal.signal(number, lambda received, _: child.send_signal(received))
    try:
        return child.wait()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
