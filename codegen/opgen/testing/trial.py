"""One valid case on one device: its data, its golden, and calls of the op with everything around them checked."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from types import ModuleType
from typing import Any

import torch

from opgen import reference
from opgen.ascend import PLAIN
from opgen.cases.layouts import with_strides
from opgen.errors import OpgenError
from opgen.expr.evaluate import evaluate
from opgen.expr.values import TensorInfo
from opgen.model.bind import Bound, Refusal, bind, members, takes_seed
from opgen.model.op import Op, Result
from opgen.runtime.golden import GoldenError, map_tensors
from opgen.runtime.seeds import next_draw
from opgen.testing.data import blank_arguments, make_arguments, seed_of
from opgen.testing.devices import Cpu, Device
from opgen.testing.judge import Judge, fail
from opgen.testing.placement import Placed, PlacedTable, placement
from opgen.testing.table import Case, read_row

# As floats, NaN and a large finite number. A kernel that reads or copies one unnoticed will hardly do so with both.
POISONS = (0xFF, 0x7B)
_FIRST_OFFSET = 24

Tensors = dict[str, torch.Tensor]


def labelled(values: Mapping[str, Any]) -> dict[str, Any]:
    """The tensors or `TensorInfo`s among named values, a list's members as `name[0]`."""
    found = {}
    for name, value in values.items():
        is_list = isinstance(value, list | tuple)
        for index, item in enumerate(value if is_list else [value]):
            if isinstance(item, torch.Tensor | TensorInfo):
                found[f"{name}[{index}]" if is_list else name] = item
    return found


def name_of(label: str) -> str:
    return label.partition("[")[0]


def substituted(values: Mapping[str, Any], tensors: Mapping[str, Any]) -> dict[str, Any]:
    """The values with these labelled tensors in their places."""
    return {
        name: [tensors.get(f"{name}[{index}]", item) for index, item in enumerate(value)]
        if isinstance(value, list)
        else tensors.get(name, value)
        for name, value in values.items()
    }


@dataclass
class Trial:
    op: Op
    package: ModuleType
    device: Device
    case: Case
    run_seed: int

    def __post_init__(self) -> None:
        self.arguments, self.layouts = read_row(self.op, self.case)
        self.seed = seed_of(self.run_seed, self.op.name, self.case.id)
        self.infos: dict[str, TensorInfo] = labelled(self.arguments)
        self._placed: dict[str, Placed | PlacedTable] = {}
        self._draw_seed: int | None = self.seed

    @cached_property
    def bound(self) -> Bound:
        try:
            return bind(self.op, self.arguments)
        except Refusal as refusal:
            raise OpgenError(f"the spec does not allow this case ({refusal}); run `opgen build`") from None

    @cached_property
    def on_device(self) -> Bound | Refusal:
        """The call as this device takes it, or why it does not."""
        # A case that no device allows is out of date, and `bound` says so.
        _ = self.bound
        try:
            return self.device.bind(
                self.op, with_strides(self.arguments, self.layouts), allow_internal_format=self._is_tiled
            )
        except Refusal as refusal:
            return refusal

    @property
    def overload(self) -> Any:
        """An op that returns the item of a tensor runs neither on meta nor in a graph, but the op inside it does."""
        return reference.generated_op(self.package, self.op, self.op.kernel_schema if self.op.items else None)

    @property
    def is_random(self) -> bool:
        """An op with `random` says which of its calls draw."""
        return takes_seed(self.op, self.bound) if self.op.random else self.op.is_random

    @property
    def is_empty(self) -> bool:
        return any(0 in info.shape for info in self.infos.values())

    @property
    def _is_tiled(self) -> bool:
        return any(info.format != PLAIN for info in self.infos.values())

    @property
    def runs_a_kernel(self) -> bool:
        """Whether something other than a golden computes the result."""
        return isinstance(self.on_device, Bound) and self.device.runs_a_kernel(self.op, self.on_device)

    @cached_property
    def out_arguments(self) -> dict[str, str]:
        """The arguments that stand for this call's outputs, with those outputs."""
        return {o.argument: o.name for o in self.op.outputs if o.argument and self.bound.outputs[o.name] is not None}

    def data(self, draw: int = 0, spent: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """`spent` is an earlier draw, whose huge tensors may be overwritten."""
        return self.laid_out(make_arguments(self.op, self.arguments, seed_of(self.seed, draw), self.bound, spent))

    def laid_out(self, data: Mapping[str, Any]) -> dict[str, Any]:
        """The data as the layouts leave it: an expanded tensor repeats its first slice."""
        expanded = [name for name, layout in self.layouts.items() if layout == "expanded"]
        return {**data, **{name: map_tensors(lambda t: t[:1].expand_as(t).clone(), data[name]) for name in expanded}}

    def reseed(self) -> None:
        """Each run of a random op or of its golden starts from the same seed."""
        if self._draw_seed is None:
            return
        torch.default_generator.manual_seed(self._draw_seed)
        if self.op.is_random:
            self.device.default_generator().manual_seed(self._draw_seed)
            if self.op.random and self.device.type != "cpu":
                # With the offset at 0, a launch or a formula could lose it unseen.
                self.device.default_generator().set_offset(_FIRST_OFFSET)

    def with_next_draw(self, data: Mapping[str, Any]) -> Bound | None:
        """Reseeds. For an op with `random`, gives the call with the seed and the offset that it will now take."""
        self.reseed()
        return reference.bind_call(self.op, data, self.device.default_generator()) if self.op.random else None

    @contextmanager
    def drawing_from(self, seed: int | None) -> Iterator[None]:
        """Runs inside it start from this seed. With None, they go on from where the generators are."""
        before, self._draw_seed = self._draw_seed, seed
        try:
            yield
        finally:
            self._draw_seed = before

    def golden(self, data: Mapping[str, Any], *, baseline: bool = False) -> Tensors:
        """The outputs and the mutated arguments, by label."""
        mutated = {name: map_tensors(torch.clone, data[name]) for name in self.op.mutated if name in data}
        bound = self.with_next_draw(data)
        return labelled(reference.run(self.op, {**data, **mutated}, baseline=baseline, bound=bound) | mutated)

    def judges(self, data: Mapping[str, Any], golden: Tensors) -> list[Judge]:
        @cache
        def baseline() -> Tensors:
            try:
                return self.golden(data, baseline=True)
            except GoldenError as error:
                advice = "`error_ratio` also runs it without widening its inputs; write that formula under `baseline`"
                raise GoldenError(f"{error}\n{advice}") from error

        def judge(label: str) -> Judge:
            tolerance = self.op.tolerance(name_of(label))
            return Judge.of(label, tolerance, self.bound.values, golden[label], lambda: baseline()[label])

        return list(map(judge, golden))

    def settings(self) -> AbstractContextManager[None]:
        """What the device needs for this case's formats."""
        return self.device.internal_formats(self._is_tiled)

    def device_of(self, label: str) -> Device:
        """Where the op takes this tensor."""
        return Cpu() if name_of(label) in self.op.host else self.device

    def place(self, data: Mapping[str, Any], poison: int = POISONS[0]) -> dict[str, Any]:
        """The arguments on the device. The CPU's are at the same addresses each time, as a caching allocator's are."""
        for label, values in labelled(data).items():
            if label not in self._placed:
                layout = self.layouts.get(name_of(label))
                self._placed[label] = placement(
                    label,
                    values,
                    self.device_of(label),
                    self.infos[label].format,
                    layout,
                    is_mutable=self._is_mutable(label),
                )
            self._placed[label].fill(None if name_of(label) in self.out_arguments else values, poison)
        generators = {name: self.device.default_generator() for name in data if data[name] is torch.default_generator}
        return substituted(data, {label: placed.tensor for label, placed in self._placed.items()}) | generators

    def tracked(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments with `requires_grad` where the case says so, for a launch that asks `needs_grad`."""
        leaves = {label: t for label, t in labelled(arguments).items() if self.infos[label].requires_grad}
        return substituted(arguments, {label: tensor.detach().requires_grad_() for label, tensor in leaves.items()})

    def call(self, arguments: Mapping[str, Any], poison: int = POISONS[0]) -> dict[str, Any]:
        """The new outputs by name, checked for all but their values."""
        self.reseed()
        given = [value for value in arguments.values() if isinstance(value, torch.Generator)]
        drawn = next_draw([*given, self.device.default_generator()][0]) if takes_seed(self.op, self.bound) else {}
        with self.poisoned(poison), self.blaming("the call"):
            returned = self.overload(**arguments)
        self._check_numbers(returned, self.bound.values | drawn)
        assert isinstance(self.on_device, Bound)
        outputs = self.outputs_by_name(returned, arguments)
        self._check_metadata(outputs, self.on_device, self.device.type)
        return outputs

    def run(self, data: Mapping[str, Any], poison: int = POISONS[0], workspace: torch.Tensor | None = None) -> Tensors:
        """What `golden` gives, from the op. Raises `Mismatch` if it writes where it may not."""
        arguments = self.place(data, poison)
        given = labelled(arguments)
        versions = {label: tensor._version for label, tensor in given.items()}
        passed = self.tracked(arguments) | ({self.op.workspace: workspace} if self.op.workspace else {})
        outputs = labelled(self.call(passed, poison))
        _check_storages(outputs, given)
        results = {label: tensor.detach().cpu() for label, tensor in outputs.items()}
        for label, placed in self._placed.items():
            is_mutable = self._is_mutable(label)
            values = placed.check_writes(is_mutable=is_mutable)
            if is_mutable:
                results[self.result_label(label)] = values
                if given[label]._version == versions[label]:
                    raise fail(f"the op mutates `{label}`, but left its version counter as it was")
        return results

    def result_label(self, label: str) -> str:
        """What a mutable argument is called among the results: one that stands for an output has that name."""
        name = name_of(label)
        return label.replace(name, self.out_arguments.get(name, name), 1)

    def check_meta(self) -> None:
        arguments = blank_arguments(self.op, self.arguments, "meta")
        strides = {label: placed.tensor.stride() for label, placed in self._placed.items()}
        laid_out = {
            label: torch.empty_strided(tensor.shape, strides[label], dtype=tensor.dtype, device="meta")
            for label, tensor in labelled(arguments).items()
        }
        arguments = substituted(arguments, laid_out)
        with self.blaming("the call on meta tensors"):
            returned = self.overload(**arguments)
        # With no tensor to say otherwise, the outputs are on the CPU.
        self._check_metadata(self.outputs_by_name(returned, arguments), self.bound, "meta" if laid_out else "cpu")

    @contextmanager
    def blaming(self, what: str) -> Iterator[None]:
        try:
            yield
            self.device.synchronize()
        except (RuntimeError, IndexError, ValueError) as error:
            raise fail(f"{what} raised {type(error).__name__}", *str(error).strip().splitlines()) from error

    def poisoned(self, poison: int) -> AbstractContextManager[Any]:
        return self.device.poisoned(self.package, labelled(self.bound.outputs).values(), poison)

    def _is_mutable(self, label: str) -> bool:
        return name_of(label) in self.op.mutated or name_of(label) in self.out_arguments

    def outputs_by_name(self, returned: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
        outputs: dict[str, Any] = {}
        if self.op.returns_workspace and returned.device.type == "npu":
            returned = returned[:0]  # only CANN knows its size
        for result, value in self._paired(returned):
            if result.kind == "argument":
                name = result.names[0]
                if any(a._cdata != b._cdata for a, b in zip(members(value), members(arguments.get(name)), strict=True)):
                    raise fail(f"the op must return its argument `{name}`, but returned another tensor")
            elif result.kind != "number":
                outputs |= dict(zip(result.names, value if result.kind == "members" else [value], strict=True))
        return outputs

    def _paired(self, returned: Any) -> Iterator[tuple[Result, Any]]:
        """What `overload` returned, each value with its result."""
        results = [result for result in self.op.results if not (self.op.items and result.kind == "argument")]
        return zip(results, [returned] if len(results) == 1 else returned or [], strict=True)

    def _check_numbers(self, returned: Any, values: Mapping[str, Any]) -> None:
        for result, value in self._paired(returned):
            if result.kind == "number":
                expected = evaluate(self.op.numbers[result.names[0]].root, values)
                if repr(value) != repr(expected):
                    raise fail(f"the op returned {value} for `{result.names[0]}`; the spec says {expected}")

    def _check_metadata(self, outputs: Mapping[str, Any], bound: Bound, device: str) -> None:
        found, wanted = labelled(outputs), labelled({name: bound.outputs[name] for name in outputs})
        if found.keys() != wanted.keys():
            raise fail(
                f"on {device} the op returned {', '.join(found) or 'nothing'}, not {', '.join(wanted) or 'None'}"
            )
        for label, tensor in found.items():
            facts = {
                "device": (tensor.device.type, device),
                "shape": (list(tensor.shape), list(wanted[label].shape)),
                "dtype": (reference.dtype_name(tensor.dtype), wanted[label].dtype),
                "strides": (tensor.stride(), tensor.stride() if tensor.is_contiguous() else "contiguous ones"),
            }
            if device == self.device.type and tensor.numel() and (format := self.device.format_of(tensor)):
                facts["format"] = (format, wanted[label].format)
            for fact, (got, expected) in facts.items():
                if got != expected:
                    raise fail(f"on {device} `{label}` has the {fact} {got}; the spec says {expected}")


def _check_storages(outputs: Tensors, arguments: Tensors) -> None:
    owners = {tensor.untyped_storage().data_ptr(): label for label, tensor in arguments.items() if tensor.numel()}
    for label, tensor in outputs.items():
        address = tensor.untyped_storage().data_ptr()
        if tensor.numel() and address in owners:
            raise fail(f"`{label}` shares its storage with `{owners[address]}`")
        owners[address] = label
