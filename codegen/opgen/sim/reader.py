"""Carrying out a kernel's readback plan on one launch."""

from collections.abc import Mapping
from typing import Any, assert_never

import torch

from opgen.ascend import DTYPE_BY_ACL, DTYPES
from opgen.expr.operators import is_spread
from opgen.expr.settings import SETTINGS
from opgen.expr.tree import Apply, Expr, Name
from opgen.model.launch import Launch
from opgen.model.op import Op
from opgen.model.readback import Readback, steps
from opgen.model.readback.reads import TRANSPOSITIONS, VIEWS
from opgen.model.readback.slots import tensor_types
from opgen.model.tensor_types import Shaped
from opgen.sim import settings
from opgen.sim.pairing import Pairing
from opgen.sim.reading import Passed, Reading, tensor_info
from opgen.sim.shapes import TypeMatcher, Visible
from opgen.sim.tensors import DeviceTensor, torch_dtype


class Reader:
    def __init__(self, op: Op, launch: Launch) -> None:
        # The caller may have changed a switch while the launch was in the queue, so none is known.
        self.reading = Reading({"soc": settings.simulated_soc(), SETTINGS: {}})
        self._op, self._types = op, tensor_types(op, launch)
        self._matcher = TypeMatcher(op, self.reading)
        self._recovered: set[str] = set()

    def follow(self, plan: Readback, pairing: Pairing) -> None:
        for _, slot, option, value in pairing:
            for read in (*option.reads, *slot.reads):
                self.reading.learn(read, value)
        for condition, holds in (outcome for pair in pairing for outcome in pair.option.outcomes):
            self._learn_absence(condition, holds)
            # A default that stands in for None is read back as if the caller had given it.
            self.reading.approximate = True
        for step in plan.steps:
            self._run(step)
        for passed in (passed for ways in self.reading.passed.values() for passed in ways):
            self._check_labels(passed)

    def misfits(self) -> list[str]:
        """A line for each passed tensor that is not of its type."""
        lines = []
        seen = {name: dtype for name in self._op.type_variables if (dtype := self.reading.values.get(name))}
        if seen and not any(all(seen[key] in row.dtypes[key] for key in seen) for row in self._op.dtype_rows):
            lines.append(f"no row of `dtypes` has {', '.join(f'{key}={dtype}' for key, dtype in seen.items())}")
        for name, type in self._types.items():
            if name not in self.reading.passed or name in self._recovered:
                continue
            members = self._visible(name)
            given = [member for member in members if member != Visible()]
            chosen = self._matcher.branch(type, members)
            is_misfit = bool(given) if chosen is None else not self._matcher.fits(chosen, members)
            if is_misfit:
                spelled = " and ".join(f"{dtype}{list(shape or ())}" for shape, dtype in given) or "empty"
                lines.append(f"{name} is {spelled}, where the spec says {type.text if type else None}")
        return lines

    def _check_labels(self, passed: Passed) -> None:
        """Under another label the same bytes are other numbers, and the golden could not tell."""
        label = next((view.args[1] for view in passed.read.views if view.function == "as_acl"), None)
        wanted = DTYPE_BY_ACL.get(self.reading.get(label)) if label else None
        for dtype in (member.dtype for member in passed.members if member and member.numel()):
            if wanted and dtype != wanted:
                raise ValueError(f"{passed.read.name} is {dtype}, where the spec passes {wanted}")
            if not label and dtype not in DTYPES:
                raise ValueError(f"{passed.read.name} is {dtype}, which the spec does not pass")

    def _learn_absence(self, condition: Expr, holds: bool) -> None:
        """Where a choice went by `x is None`, and nothing else shows x."""
        match condition:
            case Apply(function="not", args=(inner,)):
                self._learn_absence(inner, not holds)
            case Apply(function="present", args=(Name(name=name),)) if not holds and name not in self.reading.passed:
                self.reading.values.setdefault(name, None)

    def _run(self, step: steps.Step) -> None:
        reading = self.reading
        match step:
            case steps.FromGuard(name=name, value=value):
                if name not in reading.passed:
                    reading.values.setdefault(name, value)
            case steps.UndoViews(tensor=name, guesses=guesses):
                if name in reading.passed and name not in reading.tensors:
                    self._undo_views(name, guesses)
            case steps.MatchType(tensor=name, names=names):
                members = self._visible(name)
                is_there = name in reading.passed or name in self._recovered
                if is_there and (type := self._matcher.branch(self._types[name], members)):
                    self._matcher.learn(names, type, members)
            case steps.Recover(name=name, entry=entry):
                self._recover(name, entry)
            case steps.AssumeNoBroadcast(names=names):
                self._matcher.assume_no_broadcast(names)
            case steps.AssumeFirstRow(names=names):
                for row in self._fitting_rows()[:1]:
                    reading.values.update({name: row[name][0] for name in names - reading.values.keys()})
            case _:
                assert_never(step)

    def _clearest(self, name: str) -> Passed:
        """Of the ways in which a tensor is passed, the one that hides least."""
        return min(self.reading.passed[name], key=_what_it_hides)

    def _visible(self, name: str) -> list[Visible]:
        if name in self.reading.tensors:
            value = self.reading.values[name]
            infos = value if isinstance(value, list) else [value]
            return [Visible(info.shape, info.dtype) if info else Visible() for info in infos]
        if name not in self.reading.passed:
            return []
        passed = self._clearest(name)

        def visible(member: DeviceTensor) -> Visible:
            shape = None if passed.read.hides_shape else tuple(self._undo(member, passed, None).shape)
            return Visible(shape, None if passed.read.hides_dtype else member.dtype)

        return [visible(member) if member else Visible() for member in passed.members]

    def _undo_views(self, name: str, guesses: bool) -> None:
        passed, type = self._clearest(name), None
        if passed.read.hides_shape or passed.read.hides_dtype:
            if not guesses:
                return
            type = self._matcher.branch(self._types.get(name), self._visible(name))
            self.reading.approximate = True
        tensors = [self._undo(member, passed, type) if member else None for member in passed.members]
        infos = [None if t is None else tensor_info(t, m) for t, m in zip(tensors, passed.members, strict=True)]
        self.reading.tensors[name] = tensors if passed.is_list else tensors[0]
        self.reading.values[name] = infos if passed.is_list else infos[0]

    def _undo(self, member: DeviceTensor, passed: Passed, type: Shaped | None) -> torch.Tensor:
        """Without a type, only transpositions are undone."""
        tensor = member.values if passed.is_relabelled else member.values.view(torch_dtype(member.dtype))
        for depth, view in enumerate(passed.read.views):
            if view.function in TRANSPOSITIONS:
                tensor = self.reading.view(view, tensor)
            elif type and view.function == "reshape":
                # A transposition under the reshaping was of the tensor as it was declared.
                declared = torch.empty(self._matcher.guess_shape(type, tensor.numel()), device="meta")
                for inner in reversed(passed.read.views[depth + 1 :]):
                    if inner.function in TRANSPOSITIONS:
                        declared = self.reading.view(inner, declared)
                tensor = tensor.reshape(declared.shape)
            elif type and view.function == "to":
                tensor = tensor.to(self._guess_dtype(type, tensor, same_size=False))
            elif type and view.function == "as_acl":
                tensor = tensor.view(self._guess_dtype(type, tensor, same_size=True))
        return tensor

    def _guess_dtype(self, type: Shaped, tensor: torch.Tensor, *, same_size: bool) -> torch.dtype:
        if dtype := self.reading.get(type.dtype.root):
            return torch_dtype(dtype)
        allowed = [torch_dtype(name) for row in self._fitting_rows() for name in row.get(type.dtype.text, ())]
        fitting = [dtype for dtype in allowed if not same_size or dtype.itemsize == tensor.itemsize]
        return tensor.dtype if tensor.dtype in fitting or not fitting else fitting[0]

    def _fitting_rows(self) -> list[Mapping[str, tuple[str, ...]]]:
        rows, values = [row.dtypes for row in self._op.dtype_rows], self.reading.values
        return [row for row in rows if all(values.get(key) in (None, *dtypes) for key, dtypes in row.items())]

    def _recover(self, name: str, entry: Expr) -> None:
        reading = self.reading
        if (value := reading.get(entry, ...)) is ...:
            return
        self._recovered.add(name)
        reading.approximate = True
        if entry.type.holds_tensors or name in reading.tensors:
            reading.tensors[name] = self._tensor(entry)
        reading.values[name] = value

    def _tensor(self, expr: Expr) -> Any:
        """Like `Reading.get`, but a tensor is its values."""
        reading = self.reading
        match expr:
            case Name(name=name, definition=definition):
                return self._tensor(definition) if definition else reading.tensors.get(name, reading.values[name])
            case Apply(function="if", args=(condition, then, otherwise)):
                return self._tensor(then if reading.get(condition) else otherwise)
            case Apply(function="list", args=items):
                parts = [self._tensor(item) if is_spread(item) else [self._tensor(item)] for item in items]
                return [member for part in parts for member in part]
            case Apply(function="index", args=(items, index)):
                return self._tensor(items)[reading.get(index)]
            case Apply(function="tensor", args=(numbers, dtype)):
                return torch.tensor(reading.get(numbers), dtype=torch_dtype(reading.get(dtype)))
            case Apply(function="unwrap" | "widen" | "spread", args=(inner,)):
                return self._tensor(inner)
            case Apply(function=function, args=(inner, *_)) if function in VIEWS:
                return reading.view(expr, self._tensor(inner))
        return reading.get(expr)


def _what_it_hides(passed: Passed) -> tuple[bool, bool, bool]:
    hides_strides = any(view.function in ("contiguous", "format_cast") for view in passed.read.views)
    return passed.read.hides_shape, passed.read.hides_dtype, hides_strides
