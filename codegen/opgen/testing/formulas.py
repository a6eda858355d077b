"""A spec's gradient formulas, run straight from the model. A call of another op runs that op's golden."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from opgen import reference
from opgen.expr.evaluate import evaluate
from opgen.expr.tree import Apply, Comprehension, Const, Expr, Local, Name, OpCall
from opgen.expr.types import DTYPE
from opgen.model.bind import bind
from opgen.model.op import Op
from opgen.testing.trial import Tensors, labelled, name_of, substituted


@dataclass
class Formulas:
    """One backward pass, to be run on many data.

    The first run must have the call's own dtypes. Later ones may have wider tensors: `x.dtype`, and the rules of a
    called op, still see the dtypes of the first.
    """

    op: Op
    # The ops that a formula may call.
    ops: Mapping[str, Op]
    # `Bound.values`.
    values: Mapping[str, Any]
    # The labels of the inputs that need a gradient.
    needed: Collection[str]
    # By the `id` of the expression that reads them.
    _dtypes: dict[int, Any] = field(default_factory=dict)

    def run(self, tensors: Mapping[str, Any], incoming: Tensors) -> Tensors:
        """`tensors` has the inputs and outputs by name, `incoming` the gradients that arrived by their outputs' labels.

        Gives the needed gradients as `x.grad`.
        """
        self._tensors, self._incoming = tensors, incoming
        found: dict[str, Any] = {}
        for formula in self.op.backward.formulas:
            if any(map(self._is_needed, formula.inputs)):
                result = self._value(formula.expression.root, {})
                found |= zip(formula.inputs, [result] if len(formula.inputs) == 1 else result, strict=True)
        gradients, inputs = labelled(found), labelled(tensors)
        return {f"{label}.grad": _fitted(gradients.get(label), inputs[label]) for label in self.needed}

    def _is_needed(self, name: str) -> bool:
        return name in map(name_of, self.needed)

    def _value(self, expr: Expr, variables: Mapping[str, Any]) -> Any:
        match expr:
            case Name(name=name, definition=definition) if expr.type.holds_tensors:
                return self._value(definition, {}) if definition else self._tensors.get(name)
            case Local(name=name):
                return variables[name]
            case Comprehension():
                return self._comprehension(expr, variables)
            case OpCall():
                return self._call(expr, variables)
            case Apply():
                return self._apply(expr, variables)
        return evaluate(expr, self.values)

    def _comprehension(self, expr: Comprehension, variables: Mapping[str, Any]) -> list[Any]:
        items: list[Any] = []
        for item in self._value(expr.source, variables):
            inner = {**variables, expr.variable: item}
            if expr.condition is None or self._value(expr.condition, inner):
                element = self._value(expr.element, inner)
                items += element if expr.flatten else [element]
        return items

    def _apply(self, expr: Apply, variables: Mapping[str, Any]) -> Any:
        def value(argument: Expr) -> Any:
            return self._value(argument, variables)

        def computed(argument: Expr) -> Expr:
            if isinstance(argument, Apply) and argument.function == "spread":
                return replace(argument, args=tuple(map(computed, argument.args)))
            return Const(argument.type, value(argument))

        match expr.function, expr.args:
            case "and", terms:
                return all(map(value, terms))
            case "or", terms:
                return any(map(value, terms))
            case "if", (condition, then, otherwise):
                return value(then if value(condition) else otherwise)
            case "grad", (Name(name=name),):
                return self._gradient_or_zeros(name)
            case "grad_or_none", (Name(name=name),):
                return self._incoming.get(name)
            case "needs_grad", (Name(name=name),):
                return self._is_needed(name)
            case "tuple", members:
                return list(map(value, members))
            case "tuple_of_list", (members,):
                return value(members)
            case "member", (members, index):
                return value(members)[value(index)]
            case "members", (members, start, stop):
                return value(members)[value(start) : value(stop)]
            case "device", _:
                return torch.device("cpu")
            case "dtype", (tensor,):
                return self._dtypes.setdefault(id(expr), reference.dtype_name(value(tensor).dtype))
        return evaluate(replace(expr, args=tuple(map(computed, expr.args))), self.values)

    def _gradient_or_zeros(self, name: str) -> Any:
        output = {name: self._tensors[name]}
        zeros = {label: torch.zeros_like(t) for label, t in labelled(output).items() if label not in self._incoming}
        return substituted(output, zeros | self._incoming)[name]

    def _call(self, call: OpCall, variables: Mapping[str, Any]) -> Any:
        def given(names: list[str]) -> dict[str, Any]:
            written = {name: arg for name, arg in zip(names, call.args, strict=False) if arg is not None}
            return {name: _for_torch(self._value(arg, variables), arg) for name, arg in written.items()}

        if call.aten:
            packet, _, overload = call.op.partition(".")
            function = getattr(getattr(torch.ops.aten, packet), overload or "default")
            return function(**given([parameter.name for parameter in function._schema.arguments]))

        callee = self.ops[call.op]
        arguments = given([argument.name for argument in callee.arguments])
        described = reference.describe(callee, arguments)
        infos = labelled(described)
        dtypes = self._dtypes.setdefault(id(call), {})
        declared = {label: replace(info, dtype=dtypes.setdefault(label, info.dtype)) for label, info in infos.items()}
        bound = bind(callee, substituted(described, declared))
        outputs = reference.run_with_graph(callee, arguments, bound=bound)
        outputs |= {name: evaluate(number.root, bound.values) for name, number in callee.numbers.items()}
        outputs |= {name: outputs[name].item() for name in callee.items}
        results = [
            [outputs[name] for name in result.names] if result.kind == "members" else outputs[result.names[0]]
            for result in callee.results
        ]
        return results[0] if len(results) == 1 else results


def _for_torch(value: Any, expr: Expr) -> Any:
    return getattr(torch, value) if expr.type.required == DTYPE and value is not None else value


def _fitted(gradient: torch.Tensor | None, input: torch.Tensor) -> torch.Tensor:
    """As autograd's engine leaves it: in the input's shape and dtype."""
    if gradient is None:
        return torch.zeros_like(input)
    if gradient.is_complex() and not input.is_complex():
        gradient = gradient.real
    return gradient.detach().sum_to_size(input.shape).to(input.dtype)
