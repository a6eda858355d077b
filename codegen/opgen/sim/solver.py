"""Solving a spec's dims and type variables from the tensors of one launch.

`spec.bind` has a whole call and goes through it once. Here some arguments are missing, and the outputs may be what
tells a dim, so the tensors are gone through until nothing new is learnt.
"""

import math
from collections import defaultdict
from itertools import product
from typing import Any

import torch

from opgen.expr.tree import MEMBER_KEY, Apply, Expr, Name
from opgen.model.launch import Kernel, Launch
from opgen.model.matching import agrees, broadcast
from opgen.model.op import Op
from opgen.model.recovery import VIEWS, name_of, tensor_types
from opgen.model.tensor_types import Choice, Dim, Shaped, TensorType, branches
from opgen.sim.reading import Passed, Reading, outline
from opgen.sim.tensors import DeviceTensor, torch_dtype

# The sizes that an entry of a type stands for.
Share = tuple[Dim, list[int]]
# A tensor's shape and dtype, each None where a view hides it.
Outline = tuple[tuple[int, ...] | None, str | None]


class Solver:
    def __init__(self, op: Op, launch: Launch, kernel: Kernel, reading: Reading) -> None:
        self._op, self._reading, self._values = op, reading, reading.values
        self._types = tensor_types(op, launch)
        self._recover = dict(kernel.recover)
        self._per_member = {dim.name for dim in op.dims if dim.per_member}
        # What `~` entries have met, for the dims that nothing else binds.
        self._broadcast: dict[str, list[int]] = defaultdict(list)
        self._recovered: set[str] = set()

    def solve(self) -> None:
        # What is certain comes first. Only when that is used up is something assumed.
        while self._progress() or self._assume_broadcasts() or self._assume_tensor() or self._assume_dtypes():
            pass
        for name in self._reading.passed.keys() & self._types.keys() - self._recovered:
            self._check(name)

    def _progress(self) -> bool:
        before = len(self._values), len(self._recover)
        for name, (passed, *_) in self._reading.passed.items():
            if name not in self._reading.tensors and not passed.has("reshape", "to", "as_acl"):
                self._restore(name, passed)
        for name, type in self._types.items():
            if (shaped := self._choose(name, type)) and name in self._reading.passed.keys() | self._recovered:
                self._learn_from(name, shaped)
        for name, entry in list(self._recover.items()):
            if (value := self._reading.get(entry.root, ...)) is not ...:
                del self._recover[name]
                self._recovered.add(name)
                self._reading.approximate = True
                if entry.root.type.holds_tensors or name in self._reading.tensors:
                    self._reading.tensors[name] = self._tensor(entry.root)
                self._values[name] = value
        return before != (len(self._values), len(self._recover))

    def _members(self, name: str) -> list[Outline | None]:
        """The shape and dtype of a tensor or of each member of a list, as far as the launch's views let them show."""
        if name in self._reading.tensors:
            value = self._values[name]
            return [info and (info.shape, info.dtype) for info in (value if isinstance(value, list) else [value])]
        if name not in self._reading.passed:
            return []
        passed = self._reading.passed[name][0]

        def visible(member: DeviceTensor) -> Outline:
            shape = None if passed.has("reshape") else tuple(self._undo(member, passed, None).shape)
            return shape, None if passed.has("to", "as_acl") else member.dtype

        return [visible(member) if member else None for member in passed.members]

    def _choose(self, name: str, type: TensorType) -> Shaped | None:
        """The branch of a type that holds. Where its condition is not known, the only one that the tensor fits."""
        while isinstance(type, Choice) and (outcome := self._reading.get(type.condition.root)) is not None:
            type = type.then if outcome else type.otherwise
        if not isinstance(type, Choice):
            return type
        fitting = [shaped for shaped, _ in branches(type) if shaped and not self._misfit(name, shaped)]
        if len(fitting) < 2:
            return fitting[0] if fitting else None
        # Only what the branches agree on is certain.
        first = fitting[0]
        if any([dim.many for dim in other.dims] != [dim.many for dim in first.dims] for other in fitting):
            return Shaped(first.text, first.dtype, (Dim("*_", many=True),), is_list=first.is_list)
        columns = zip(*(other.dims for other in fitting), strict=True)
        dims = tuple(a if all(a.text == b.text for b in rest) else Dim("_", many=a.many) for a, *rest in columns)
        return Shaped(first.text, first.dtype, dims, is_list=first.is_list)

    def _learn_from(self, name: str, type: Shaped) -> None:
        members = self._members(name)
        found: dict[str, list[Any]] = defaultdict(list)
        for index, member in enumerate(members):
            shape, dtype = member or (None, None)
            if dtype:
                self._reading.learn(type.dtype.root, dtype)
            self._values[MEMBER_KEY] = index
            for dim, sizes in (shape is not None and self._share_out(type, shape)) or ():
                if not (key := name_of(dim)) or key in self._values:
                    continue
                if key in self._per_member:
                    found[key].append(sizes if dim.many else sizes[0])
                elif dim.broadcast:
                    self._broadcast[key] = broadcast(sizes, self._broadcast[key])
                else:
                    self._values[key] = sizes if dim.many else sizes[0]
            del self._values[MEMBER_KEY]
        for key in filter(None, map(name_of, type.dims)):
            if key in self._per_member and type.is_list and len(found[key]) == len(members):
                self._values.setdefault(key, found[key])

    def _wanted(self, dim: Dim) -> list[int] | None:
        value = self._reading.get(dim.value) if dim.value else self._values.get(dim.name or "")
        if value is not None and dim.name in self._per_member:
            index = self._values.get(MEMBER_KEY, 0)
            value = value[index] if index < len(value) else None
        return value if dim.many or value is None else [value]

    def _may_be(self, dim: Dim, sizes: list[int]) -> bool:
        wanted = self._wanted(dim)
        return wanted is None or agrees(sizes, wanted, dim.broadcast)

    def _share_out(self, type: Shaped, shape: tuple[int, ...]) -> list[Share] | None:
        """None if the rank is wrong, and nothing if two `*` entries are still open."""
        wanted = [None if dim.broadcast else self._wanted(dim) for dim in type.dims]
        counts = [
            (None if sizes is None else len(sizes)) if dim.many else 1
            for dim, sizes in zip(type.dims, wanted, strict=True)
        ]
        left = len(shape) - sum(filter(None, counts))
        if left < 0 or (left and None not in counts):
            return None
        if counts.count(None) > 1:
            return []
        sizes = iter(shape)
        return [
            (dim, [next(sizes) for _ in range(left if n is None else n)])
            for dim, n in zip(type.dims, counts, strict=True)
        ]

    def _misfit(self, name: str, type: Shaped) -> bool:
        dtype = self._reading.get(type.dtype.root)
        for index, member in enumerate(self._members(name)):
            shape, given = member or (None, None)
            self._values[MEMBER_KEY] = index
            shares = [] if shape is None else self._share_out(type, shape)
            wrong = shares is None or any(not self._may_be(dim, sizes) for dim, sizes in shares)
            del self._values[MEMBER_KEY]
            if wrong or (dtype and given and torch_dtype(dtype) != torch_dtype(given)):
                return True
        return False

    def _check(self, name: str) -> None:
        type = self._types[name]
        chosen = self._choose(name, type)
        if any(self._members(name)) and (chosen is None or self._misfit(name, chosen)):
            given = " and ".join(f"{dtype}{list(shape or ())}" for shape, dtype in filter(None, self._members(name)))
            self._reading.misfits.append(f"{name} is {given}, where the spec says {type.text if type else None}")

    def _assume_broadcasts(self) -> bool:
        many = {dim.name for dim in self._op.dims if dim.many}
        open = {name: sizes for name, sizes in self._broadcast.items() if name not in self._values}
        self._values |= {name: sizes if name in many else sizes[0] for name, sizes in open.items()}
        return bool(open)

    def _assume_dtypes(self) -> bool:
        """A type variable that only absent tensors have stays without a dtype, as it does in `bind`."""
        there = [type for name, type in self._op.inputs.items() if self._values.get(name, ...) not in (None, [])]
        used = {
            *self._op.row_variables,
            *(shaped.dtype.text for type in there for shaped, _ in branches(type) if shaped),
        }
        open = [name for name in self._op.type_variables if name in used and name not in self._values]
        if rows := self._rows() if open else None:
            self._values |= {name: rows[0][name][0] for name in open}
        return bool(rows)

    def _rows(self) -> list[Any]:
        rows = [row.dtypes for row in self._op.dtype_rows]
        return [row for row in rows if all(self._values.get(key) in (None, *dtypes) for key, dtypes in row.items())]

    def _assume_tensor(self) -> bool:
        """Restore one tensor whose view hid its shape or dtype: that with the fewest dims still open."""
        waiting = {
            name: self._choose(name, self._types.get(name))
            for name in self._reading.passed
            if name not in self._reading.tensors
        }
        if not waiting:
            return False
        name = min(
            waiting, key=lambda name: [self._wanted(dim) for dim in getattr(waiting[name], "dims", ())].count(None)
        )
        self._reading.approximate = True
        self._restore(name, self._reading.passed[name][0], waiting[name])
        return True

    def _restore(self, name: str, passed: Passed, type: Shaped | None = None) -> None:
        tensors = [self._undo(member, passed, type) if member else None for member in passed.members]
        outlines = [None if t is None else outline(t, m) for t, m in zip(tensors, passed.members, strict=True)]
        self._reading.tensors[name] = tensors if passed.is_list else tensors[0]
        self._values[name] = outlines if passed.is_list else outlines[0]

    def _undo(self, member: DeviceTensor, passed: Passed, type: Shaped | None) -> torch.Tensor:
        tensor = member.values if passed.has("as_acl") else member.values.view(torch_dtype(member.dtype))
        for depth, view in enumerate(passed.views):
            if view.function in ("t", "transpose"):
                tensor = self._reading.view(view, tensor)
            elif type and view.function == "reshape":
                # A transposition under the reshaping was of the tensor as it was declared.
                declared = torch.empty(self._guess_shape(type, tensor.numel()), device="meta")
                for inner in reversed(passed.views[depth + 1 :]):
                    declared = self._reading.view(inner, declared) if inner.function in ("t", "transpose") else declared
                tensor = tensor.reshape(declared.shape)
            elif type:
                dtype = self._guess_dtype(type, tensor, same_size=view.function == "as_acl")
                tensor = tensor.to(dtype) if view.function == "to" else tensor.view(dtype)
        return tensor

    def _guess_shape(self, type: Shaped, numel: int) -> list[int]:
        """The kernel cannot tell the open dims apart, so the first takes what is left and the others are 1."""
        wanted = [self._wanted(dim) for dim in type.dims]
        known = math.prod(size for sizes in wanted if sizes for size in sizes)
        if None in wanted:
            wanted[wanted.index(None)] = [numel // known if known else 1]
        shape = [size for sizes in wanted for size in ([1] if sizes is None else sizes)]
        if math.prod(shape) == numel:
            return shape
        # Each `~` entry may have been 1.
        flags = [
            dim.broadcast
            for dim, sizes in zip(type.dims, wanted, strict=True)
            for _ in ([1] if sizes is None else sizes)
        ]
        for choice in product(*((size, 1) if flag else (size,) for size, flag in zip(shape, flags, strict=True))):
            if math.prod(choice) == numel:
                return list(choice)
        raise ValueError(f"{numel} elements do not make a {type.text}")

    def _guess_dtype(self, type: Shaped, tensor: torch.Tensor, *, same_size: bool) -> torch.dtype:
        if dtype := self._reading.get(type.dtype.root):
            return torch_dtype(dtype)
        allowed = [torch_dtype(name) for row in self._rows() for name in row.get(type.dtype.text, ())]
        fitting = [dtype for dtype in allowed if not same_size or dtype.itemsize == tensor.itemsize]
        return tensor.dtype if tensor.dtype in fitting or not fitting else fitting[0]

    def _tensor(self, expr: Expr) -> Any:
        """Like `Reading.get`, but a tensor is its values."""
        match expr:
            case Name(name=name, definition=definition):
                return self._tensor(definition) if definition else self._reading.tensors.get(name, self._values[name])
            case Apply(function="if", args=(condition, then, otherwise)):
                return self._tensor(then if self._reading.get(condition) else otherwise)
            case Apply(function="list", args=items):
                parts = [(self._tensor(item), isinstance(item, Apply) and item.function == "spread") for item in items]
                return [member for part, many in parts for member in (part if many else [part])]
            case Apply(function="index", args=(items, index)):
                return self._tensor(items)[self._reading.get(index)]
            case Apply(function="tensor", args=(numbers, dtype)):
                return torch.tensor(self._reading.get(numbers), dtype=torch_dtype(self._reading.get(dtype)))
            case Apply(function=function, args=(inner, *_)) if function in ("unwrap", "widen", "spread", *VIEWS):
                return self._reading.view(expr, self._tensor(inner)) if function in VIEWS else self._tensor(inner)
        return self._reading.get(expr)
