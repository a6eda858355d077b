"""Running an op's generated test file in this process, one test after another."""

import runpy

import pytest

from opgen.runtime.golden import GoldenError
from opgen.testing.devices import Cpu
from opgen.testing.harness import Harness
from opgen.testing.judge import Mismatch


class Suites:
    """A scratch project, compiled and imported."""

    def __init__(self, scratch):
        self.scratch = scratch
        self.package = scratch.import_package()
        self.ops = scratch.project.load().ops

    def outcomes(self, name, *tests, seed=0):
        """For each test: its id, and its failure or None, and its notes."""
        op = self.ops[name]
        file = runpy.run_path(str(self.scratch.generated / "tests" / f"test_{op.stem}.py"))
        harness = Harness(op, self.package, Cpu(), file["CASES"], seed, ops=self.ops)
        for test in tests or [key for key in file if key.startswith("test_")]:
            for case in file[test].pytestmark[0].args[1]:
                if harness.applies(test, case):
                    harness.notes.clear()
                    try:
                        file[test](harness, case)
                    except (Mismatch, GoldenError) as failure:
                        yield f"{test}[{case.id}]", str(failure), {}
                    except pytest.skip.Exception as skip:
                        yield f"{test}[{case.id}]", None, {"skipped": str(skip)}
                    else:
                        yield f"{test}[{case.id}]", None, dict(harness.notes)

    def failures(self, name, *tests, seed=0):
        return (f"{id}: {failure}" for id, failure, _ in self.outcomes(name, *tests, seed=seed) if failure)

    def first_failure(self, name, *tests):
        return next(self.failures(name, *tests), "")
