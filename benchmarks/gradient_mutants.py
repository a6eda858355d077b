"""How many wrong gradients the generated tests catch: `python -m benchmarks.gradient_mutants [OP...]`.

Each mutant has one small fault, in a backward formula of the current project or in the golden of an op that a formula
calls. It goes through the formula check of `test_gradients`, on the generated cases. Nothing is compiled.
"""

import ast
import copy
import runpy
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

import yaml

from opgen.errors import SpecError
from opgen.expr.tree import OpCall, walk
from opgen.frontend import load_catalogue
from opgen.model.op import Op
from opgen.project import find_project
from opgen.runtime.backend import import_torch
from opgen.terminal import print_table

import_torch()

import torch  # noqa: E402

from opgen import reference  # noqa: E402
from opgen.testing.devices import Cpu  # noqa: E402
from opgen.testing.float64 import in_float64  # noqa: E402
from opgen.testing.formulas import Formulas  # noqa: E402
from opgen.testing.gradients import Gradients  # noqa: E402
from opgen.testing.harness import Harness  # noqa: E402
from opgen.testing.judge import Mismatch  # noqa: E402
from opgen.testing.table import Case, Large  # noqa: E402
from opgen.testing.trial import Tensors, Trial  # noqa: E402

PROJECT = find_project(Path.cwd())
NO_PACKAGE = ModuleType("not_compiled")
INVALID, UNCHANGED, CAUGHT, MISSED = "invalid", "unchanged", "caught", "missed"


@dataclass(frozen=True)
class Mutant:
    kind: str
    change: str
    # None if the spec no longer loads.
    ops: Mapping[str, Op] | None


def faults(node: ast.AST, *, is_result: bool) -> Iterator[tuple[str, ast.expr]]:
    """What this node may be replaced with, by kind of fault."""
    if is_result and isinstance(node, ast.expr):
        yield "sign", ast.UnaryOp(ast.USub(), node)
        yield "factor", ast.BinOp(node, ast.Mult(), ast.Constant(1.01))
    match node:
        case ast.UnaryOp(op=ast.USub() | ast.Not(), operand=operand):
            yield "sign", operand
        case ast.Constant(value=int() | float() as number) if number and not isinstance(number, bool):
            yield "factor", ast.Constant(number * 2)
            if isinstance(number, float):
                yield "factor", ast.Constant(number * 1.01)
        case ast.BinOp(left=left, op=op, right=right):
            yield "dropped term", left
            yield "dropped term", right
            if isinstance(op, ast.Add | ast.Sub):
                yield "sign", ast.BinOp(left, ast.Sub() if isinstance(op, ast.Add) else ast.Add(), right)
            if not isinstance(op, ast.Add | ast.Mult):
                yield "swapped operand", ast.BinOp(right, op, left)
        case ast.Call(func=function, args=args, keywords=keywords):
            if isinstance(function, ast.Attribute):
                yield "dropped term", function.value
            for swapped in _with_neighbours_swapped(args):
                yield "swapped operand", ast.Call(function, swapped, keywords)
        case ast.Tuple(elts=members, ctx=ast.Load()) | ast.List(elts=members, ctx=ast.Load()):
            for swapped in _with_neighbours_swapped(members):
                yield "swapped operand", type(node)(swapped, ast.Load())


def _with_neighbours_swapped(items: list[ast.expr]) -> Iterator[list[ast.expr]]:
    for index in range(len(items) - 1):
        yield [*items[:index], items[index + 1], items[index], *items[index + 2 :]]


def _results(node: ast.expr | None) -> Iterator[ast.expr]:
    match node:
        case ast.Tuple(elts=parts):
            for part in parts:
                yield from _results(part)
        case ast.IfExp(body=then, orelse=otherwise):
            yield from (*_results(then), *_results(otherwise))
        case ast.expr():
            yield node


def mutations(text: str) -> Iterator[tuple[str, str, str]]:
    """For each fault in Python code: its kind, the change, and the changed code."""
    tree = ast.parse(text)
    ends = [node.value for node in ast.walk(tree) if isinstance(node, ast.Return | ast.Expr)]
    results = [result for end in ends for result in _results(end)]
    for node in ast.walk(tree):
        for kind, other in faults(node, is_result=node in results):
            if ast.dump(other) == ast.dump(node):
                continue
            # A copy takes what its memo holds for an object.
            changed = copy.deepcopy(tree, {id(node): other})
            yield kind, f"{ast.unparse(node)}  ->  {ast.unparse(other)}", ast.unparse(changed)


def callees(op: Op, ops: Mapping[str, Op]) -> list[Op]:
    nodes = [node for formula in op.backward.formulas for node in walk(formula.expression.root)]
    return [ops[name] for name in dict.fromkeys(n.op for n in nodes if isinstance(n, OpCall) and not n.aten)]


def formula_mutants(op: Op, ops: Mapping[str, Op]) -> Iterator[Mutant]:
    spec = yaml.load((PROJECT.root / op.place.file).read_text(encoding="utf-8"), yaml.BaseLoader)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for callee in callees(op, ops):
            (folder / f"{callee.stem}.yaml").write_bytes((PROJECT.root / callee.place.file).read_bytes())
        for key, text in spec["backward"].items():
            for kind, change, code in mutations(f"({text})") if key != "non_differentiable" else ():
                changed = spec | {"backward": spec["backward"] | {key: code}}
                (folder / f"{op.stem}.yaml").write_text(yaml.safe_dump(changed, sort_keys=False), encoding="utf-8")
                try:
                    yield Mutant(kind, change, {**ops, op.name: load_catalogue(folder, folder).ops[op.name]})
                except SpecError:
                    yield Mutant(kind, change, None)


def golden_mutants(op: Op, ops: Mapping[str, Op]) -> Iterator[Mutant]:
    for callee in callees(op, ops):
        for kind, change, code in mutations(callee.golden.text) if callee is not op else ():
            mutated = replace(callee, golden=replace(callee.golden, text=code))
            yield Mutant(kind, f"{callee.name}: {change}", {**ops, callee.name: mutated})


def gradients(name: str, ops: Mapping[str, Op], cases: Sequence[Case]) -> Iterator[Tensors]:
    """What the formulas give for each case on its own data, in float64: for all inputs, and for each alone."""
    for case in cases:
        trial = Trial(ops[name], NO_PACKAGE, Cpu(), case, 0)
        data, labels = trial.data(), Gradients(trial)
        if trial.is_empty or not labels.inputs_with_formula:
            continue
        outputs = labels.outputs_in_formulas
        narrow = data | reference.run(trial.op, data), labels.incoming(data, outputs)
        with in_float64():
            data = trial.data()
            wide = data | reference.run_with_graph(trial.op, data, bound=trial.bound), labels.incoming(data, outputs)
        for needed in [labels.inputs_with_formula, *([label] for label in labels.inputs_with_formula)]:
            formulas = Formulas(trial.op, ops, trial.bound.values, needed)
            formulas.run(*narrow)
            with in_float64():
                found = formulas.run(*wide)
            yield found


def is_caught(name: str, ops: Mapping[str, Op], cases: Sequence[Case]) -> bool:
    harness = Harness(ops[name], NO_PACKAGE, Cpu(), cases, ops=ops)
    try:
        for case in cases:
            harness.check_formulas(case)
    except Mismatch:
        return True
    return False


def verdict(name: str, mutant: Mutant, cases: Sequence[Case], right: list[Tensors]) -> str:
    """A mutant that does not load or that raises an error cannot go unnoticed, and so is not counted."""
    if mutant.ops is None:
        return INVALID
    if is_caught(name, mutant.ops, cases):
        return CAUGHT
    try:
        found = list(gradients(name, mutant.ops, cases))
    except Exception:
        return INVALID
    try:
        torch.testing.assert_close(found, right, equal_nan=True)
    except AssertionError:
        return MISSED
    return UNCHANGED


def main(names: Sequence[str]) -> None:
    catalogue = PROJECT.load()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for op in catalogue.select(names):
        if not op.backward.formulas:
            continue
        table = runpy.run_path(str(PROJECT.output / "tests" / f"test_{op.stem}.py"))["CASES"]
        cases = [case for case in table if not isinstance(case, Large)]
        if is_caught(op.name, catalogue.ops, cases):
            sys.exit(f"{op.name} fails with no fault planted")
        right = list(gradients(op.name, catalogue.ops, cases))
        for mutant in (*formula_mutants(op, catalogue.ops), *golden_mutants(op, catalogue.ops)):
            outcome = verdict(op.name, mutant, cases, right)
            counts[mutant.kind][outcome] += 1
            if outcome in (MISSED, UNCHANGED):
                print(f"{outcome}: {op.name}: {mutant.change}", flush=True)
    counts["all"] = sum(counts.values(), Counter())
    columns = (CAUGHT, MISSED, UNCHANGED, INVALID)
    print_table(["fault", *columns], [[kind, *(str(row[c]) for c in columns)] for kind, row in counts.items()])


if __name__ == "__main__":
    main(sys.argv[1:])
