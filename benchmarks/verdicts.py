"""What an author waits for: `opgen test OP --device sim`, from its start to its end."""

import itertools
from functools import cache

from benchmarks.compilation import PEER, hand_written
from benchmarks.measure import OPGEN, Project, Result, Workspace, synthetic_specs

_MANY = 200


def cold(workspace: Workspace) -> list[Result]:
    """one op, with every cache empty"""
    seconds = _tested(workspace)[1]
    return [Result("test one op on the simulator, cold", seconds, "s", 0.8, PEER, hand_written(workspace)[1])]


def after_an_edit(workspace: Workspace) -> list[Result]:
    """the same after one of its rules changed"""
    seconds = _seconds_after_an_edit(workspace)
    return [Result("test one op, a rule edited", seconds, "s", 0.2, PEER, hand_written(workspace)[1])]


def among_many(workspace: Workspace) -> list[Result]:
    """the first test of one op of 200, where only the runtime has been compiled before"""
    project = workspace.project(synthetic_specs(_MANY))
    (project.cache / "opgen").mkdir(parents=True)
    (project.cache / "opgen/compiled").symlink_to(_tested(workspace)[0].cache / "opgen/compiled")
    project.time(*OPGEN, "build")  # it has rows of its own
    seconds, alone = _test(project, _MANY - 1), _seconds_after_an_edit(workspace)
    return [Result(f"first test of one op of {_MANY}", seconds, "s", 1.5, "one op, a rule edited", alone)]


@cache
def _tested(workspace: Workspace) -> tuple[Project, float]:
    project = workspace.project(synthetic_specs(1))
    return project, _test(project, 0)


@cache
def _seconds_after_an_edit(workspace: Workspace) -> float:
    project, limits = _tested(workspace)[0], itertools.pairwise(itertools.count(65536))

    def edit_and_test() -> float:
        old, new = next(limits)
        project.edit("npu_axpy_0.yaml", f"N <= {old}", f"N <= {new}")
        return _test(project, 0)

    return workspace.median(edit_and_test)


def _test(project: Project, number: int) -> float:
    return project.time(*OPGEN, "test", f"npu_axpy_{number}", "--device", "sim")


ROWS = {"test-cold": cold, "test-one-edit": after_an_edit, "test-among-many": among_many}
