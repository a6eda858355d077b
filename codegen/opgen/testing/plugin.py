"""The pytest side of the generated tests: their options, the device, the `harness` fixture and the failure reports."""

from __future__ import annotations

import gc
import importlib
import inspect
import os
import shlex
import sys
from collections.abc import Generator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from opgen.errors import OpgenError
from opgen.model.op import Op
from opgen.project import NoProjectError, Project, find_project
from opgen.runtime.backend import import_torch
from opgen.runtime.compiler import CompileError
from opgen.sim.settings import simulated_soc
from opgen.testing import configurations, summary
from opgen.testing.table import Case, Large

if TYPE_CHECKING:
    from opgen.testing.devices import Device
    from opgen.testing.harness import Harness

# A file in which the runner finds the test that was running if a kernel takes the process down.
RUNNING_VARIABLE = "OPGEN_TEST_RUNNING"


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("opgen", "generated op tests")
    group.addoption("--device", choices=["cpu", "sim", "npu"], help="where the ops run (cpu; sim under `opgen sim`)")
    group.addoption("--large", action="store_true", help="also run the specs' large cases")
    group.addoption("--seed", type=int, default=0, help="draw other test data (0)")
    group.addoption("--thorough", action="store_true", help="run the slow checks on every case, not on a sample")


def start(config: pytest.Config, package: str, tests: Path) -> None:
    """Load the package that the folder `tests` is for, and the specs that it came from."""
    try:
        session = Session(config, package, tests)
    except (OpgenError, CompileError, ImportError) as error:
        raise pytest.UsageError(str(error)) from None
    # pytest collects garbage several times as it ends, and each time would walk all that torch's import made.
    gc.freeze()
    config.pluginmanager.register(session)
    config.pluginmanager.register(summary.Summary(f"{package} on {session.device.title}"))


class Session:
    def __init__(self, config: pytest.Config, package: str, tests: Path) -> None:
        self._options, self._tests = config.option, tests.resolve()
        project = _project_of(self._tests)
        self._ops = project.load().ops
        device = config.option.device or ("sim" if simulated_soc() else "cpu")
        sys.path.insert(0, str(project.import_root if project.package_dir else self._tests.parent))
        sys.path.append(str(project.root))  # for a launcher's `module`
        if device == "cpu" or (device == "sim" and simulated_soc()):
            # This device is sure to open, so the package may come first, and compile while it imports torch.
            importlib.import_module(package)
        self.device = open_device(device)
        self._package = importlib.import_module(package)
        self._harnesses: dict[str, Harness] = {}

    @pytest.fixture
    def harness(self, request: pytest.FixtureRequest) -> Harness:
        return self._harness(request.node)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        """Tests that have no bearing on this run are left out, so that a skip always means something."""
        items[:] = filter(self._is_wanted, items)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        from opgen.runtime.golden import GoldenError
        from opgen.testing.judge import Mismatch

        case = self._case(item)
        if case is None:
            return (yield)
        harness = self._harness(item)
        harness.notes.clear()
        item.user_properties.append((summary.OP, harness.op.name))
        item.user_properties += [(summary.CAVEAT, text) for text in dict.fromkeys(self.device.caveats(harness.op))]
        context = self._context(item, harness.op, case)
        if running := os.environ.get(RUNNING_VARIABLE):
            Path(running).write_text(context, encoding="utf-8")
        try:
            yield
        except (Mismatch, GoldenError, OpgenError) as error:
            message = "\n".join([str(error), "", *configurations.last_chosen(), context])
        except Exception as error:
            error.add_note(context)
            raise
        else:
            return None
        finally:
            item.user_properties.extend(harness.notes.items())
        pytest.fail(message, pytrace=False)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if self._case(pyfuncitem) is None:
            return None
        test = pyfuncitem.obj
        check = partial(test, **{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters})
        configurations.with_each(pyfuncitem.name, check, thorough=self._options.thorough)
        return True

    def _case(self, item: pytest.Item) -> Case | None:
        parameters: Mapping[str, Any] = item.callspec.params if hasattr(item, "callspec") else {}
        case = parameters.get("case")
        return case if isinstance(case, Case) and item.path.resolve().parent == self._tests else None

    def _is_wanted(self, item: pytest.Item) -> bool:
        case = self._case(item)
        if case is None or not isinstance(item, pytest.Function):
            return True
        if isinstance(case, Large) and not self._options.large:
            return False
        harness = self._harness(item)
        # A case that the spec no longer allows runs, and fails with that message.
        with suppress(OpgenError):
            return harness.applies(item.originalname, case)
        return True

    def _harness(self, item: Any) -> Harness:
        from opgen.testing.harness import Harness

        name = item.module.OP
        if name not in self._ops:
            raise pytest.UsageError(f"{item.path.name} tests {name}, which no spec defines; run `opgen build`")
        if name not in self._harnesses:
            options = self._options
            self._harnesses[name] = Harness(
                self._ops[name],
                self._package,
                self.device,
                item.module.CASES,
                options.seed,
                options.thorough,
                self._ops,
            )
        return self._harnesses[name]

    def _context(self, item: pytest.Item, op: Op, case: Case) -> str:
        options = self._options
        command = ["opgen", "test", op.name, *self.device.options]
        if isinstance(case, Large):
            command.append("--large")
        if options.thorough:
            command.append("--thorough")
        if options.seed:
            command.append(f"--seed={options.seed}")
        command += ["-k", item.name]
        arguments = ", ".join(f"{name}={value!r}" for name, value in case.arguments.items())
        return f"case:  {case.id}: {op.name}({arguments})\nseed:  {options.seed}\nrerun: {shlex.join(command)}"


def _project_of(tests: Path) -> Project:
    # The output folder need not lie inside its project.
    for start in (tests, Path.cwd()):
        with suppress(NoProjectError):
            return find_project(start)
    raise OpgenError(
        f"these tests take their goldens and tolerances from the specs, but neither {tests} nor the current folder "
        "is in a project, that is under a pyproject.toml with [tool.opgen]"
    )


def open_device(name: str) -> Device:
    if name == "sim" and not simulated_soc():
        raise OpgenError(
            "the simulator must start the process: run `opgen test --device sim`, or `opgen sim -- pytest`"
        )
    if name == "npu":
        # After one failure in its task queue, torch_npu drops every later launch. One bad case would spoil the rest.
        os.environ.setdefault("TASK_QUEUE_ENABLE", "0")
    has_torch_npu = import_torch()
    import torch

    from opgen.testing.devices import Cpu

    if name == "cpu":
        return Cpu()
    if not has_torch_npu or not torch.npu.is_available():  # type: ignore[attr-defined]
        why = "torch_npu finds no device" if has_torch_npu else "torch_npu or CANN is missing or does not load"
        raise OpgenError(f"there is no NPU here: {why}. `--device sim` runs the same tests on the simulator")
    from opgen.testing.npu import Npu, SimulatedNpu, chip_family

    return SimulatedNpu(chip_family()) if name == "sim" else Npu(chip_family())
