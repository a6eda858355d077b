"""An `aten` step: lines of `name = formula`, in the language of `backward`."""

import ast
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from opgen.expr import calls
from opgen.expr.builtins import VALUE_READS, names_where
from opgen.expr.operators import OperandError
from opgen.expr.scope import Binding, Need, Scope
from opgen.expr.syntax import ParsedAssignments
from opgen.expr.tree import Apply, Const, Expr, Expression, Name, OpCall, present
from opgen.expr.types import BOOL, DTYPE, NONE, OPAQUE, TENSOR, Type, list_of, optional
from opgen.frontend.document import Text
from opgen.frontend.formula import CASTS, FormulaChecker
from opgen.frontend.names import name_in
from opgen.frontend.overloads import aten_overloads
from opgen.frontend.signature import name_problem
from opgen.model.launch import Assignment, AtenStep
from opgen.model.schema import Schema

# What a kernel's argument may use means the same here, so that the simulator can read a tensor back through it.
_METHODS_OF_A_LAUNCH = ("t", "transpose", "reshape", "contiguous", "stride", "is_contiguous", "npu", *VALUE_READS)
_OF_METADATA = names_where(lambda builtin: not builtin.reads_values or builtin.reads_strides) | {"format", "device"}


@dataclass
class AtenReader:
    """Reads one step. `scope` then has the names that it gives."""

    scope: Scope
    when: Expression | None
    # The outputs, scratch tensors and mutable arguments, and those of them that have no values yet.
    writable: Collection[str]
    unwritten: set[str]
    # The names that earlier steps gave.
    results: Collection[str]
    callees: Mapping[str, Sequence[Schema]]

    def step(self, text: Text) -> AtenStep:
        self._parsed = ParsedAssignments(text)
        self._new: dict[str, Type] = {}
        outer = self.scope
        if self.when:
            self.scope = self.scope.given(self.when.root)
        assignments = tuple(map(self._assignment, self._parsed.lines))
        self.scope = self._after(outer)
        targets = (target.name for assignment in assignments for target in assignment.targets if target)
        return AtenStep(
            name="aten",
            text="; ".join(assignment.text for assignment in assignments),
            arguments=tuple(assignment.value for assignment in assignments),
            outputs=tuple(name for name in dict.fromkeys(targets) if name in self.writable),
            when=self.when,
            place=text.place(),
            assignments=assignments,
            results=self._new,
        )

    def _after(self, outer: Scope) -> Scope:
        """Where the step does not run, a tensor that it names is None."""
        for name, type in self._new.items():
            if self.when is None:
                outer = outer.extended({name: Binding(type)})
            elif type == TENSOR:
                is_present = present(Name(optional(TENSOR), name))
                outer = outer.extended({name: Binding(optional(TENSOR))})
                outer = outer.given(Apply(BOOL, "eq", (is_present, self.when.root)))
            else:
                need = Need(self.when.root, f"`{name}` is computed only if `{self.when}`")
                outer = outer.extended({name: Binding(type, (need,))})
        return outer

    def _assignment(self, line: ast.Assign) -> Assignment:
        (left,) = line.targets
        nodes = left.elts if isinstance(left, ast.Tuple) else [left]
        names = list(map(self._name, nodes))
        scope = self.scope
        # A line for an output is left out of a call that does not have the output.
        if not isinstance(left, ast.Tuple) and names[0] in self.writable and scope.names[names[0]].type.is_optional:
            scope = scope.given(present(name_in(scope, names[0])))
        checker = _StepChecker(self._parsed, scope, self.callees)
        if isinstance(left, ast.Tuple):
            value, types = checker.several(line.value, len(nodes))
        else:
            value = checker.known(line.value)
            types = [value.type]
        for name in _values_read(value):
            if name in self.unwritten:
                raise self._parsed.error(
                    line.value, f"this reads `{name}`, which no earlier step or `fill` has written"
                )
        targets = tuple(map(self._target, nodes, names, types))
        parts = line.value.elts if isinstance(left, ast.Tuple) and isinstance(line.value, ast.Tuple) else [line.value]
        expression = Expression(", ".join(map(checker.spell, parts)), value)
        text = f"{', '.join(map(ast.unparse, nodes))} = {expression}"
        return Assignment(text, targets, expression, unpacks=isinstance(left, ast.Tuple))

    def _name(self, node: ast.expr) -> str:
        if not isinstance(node, ast.Name):
            hint = "; `torch.slice_scatter` and `torch.cat` build a tensor from parts"
            raise self._parsed.error(node, f"expected a name{hint if isinstance(node, ast.Subscript) else ''}")
        binding = self.scope.names.get(node.id)
        return (binding and binding.same_as) or node.id

    def _target(self, node: ast.expr, name: str, type: Type) -> Name | None:
        if name == "_":
            return None
        if type.required not in (TENSOR, list_of(TENSOR), list_of(optional(TENSOR))):
            hint = (
                "; unpack it, as in `a, b = ...`" if type.kind == "tuple" else "; give other values a name under `let`"
            )
            raise self._parsed.error(node, f"a step names tensors and lists of them, and this is {type}{hint}")
        if name not in self.scope.names:
            if problem := name_problem(name):
                raise self._parsed.error(node, problem)
            self._new[name] = type
            self.scope = self.scope.extended({name: Binding(type)})
            return name_in(self.scope, name)

        target = name_in(self.scope, name)
        if name in self.writable:
            self.unwritten.discard(name)
            fits = target.type.required.is_list == type.required.is_list and not (
                type.is_optional and type.item.is_list
            )
        elif name not in (*self.results, *self._new):
            raise self._parsed.error(node, f"`{name}` can only be read; give the result a new name")
        elif target.type.is_optional or self.scope.names[name].needs:
            raise self._parsed.error(node, f"`{name}` may be None, so it is given once; write `a if condition else b`")
        else:
            fits = target.type == type
        if not fits:
            raise self._parsed.error(node, f"`{name}` is {target.type.required}, but this gives it {type}")
        return target


class _StepChecker(FormulaChecker):
    def __init__(self, parsed: ParsedAssignments, scope: Scope, callees: Mapping[str, Sequence[Schema]]) -> None:
        super().__init__(parsed, scope, (), callees)

    def several(self, node: ast.expr, count: int) -> tuple[Expr, list[Type]]:
        """A tuple, and the types of its members."""
        if isinstance(node, ast.Tuple) and not any(isinstance(item, ast.Starred) for item in node.elts):
            members = tuple(map(self.known, node.elts))
            value: Expr = Apply(Type("tuple", parts=tuple(member.type for member in members)), "tuple", members)
        else:
            value = self.value(node)
        if value.type.is_list and value.type.holds_tensors:
            types = [value.type.item] * count
            return Apply(Type("tuple", parts=tuple(types)), "tuple_of_list", (value,)), types
        if value.type.kind != "tuple" or len(value.type.parts) != count:
            raise self.parsed.error(node, f"expected {count} results, one for each name, but this is {value.type}")
        return value, list(value.type.parts)

    def visit_Attribute(self, node: ast.Attribute) -> Expr:
        if node.attr == "grad":
            raise OperandError("only a formula under `backward` has gradients")
        return super().visit_Attribute(node)

    def method(self, node: ast.Call, tensor: Expr, name: str) -> Expr:
        if name in CASTS and not node.args and not node.keywords:
            return Apply(TENSOR, "to", (tensor, Const(DTYPE, CASTS[name])))
        is_cast = name == "to" and [self.item(argument).type.required for argument in node.args] == [DTYPE]
        if (is_cast or name in _METHODS_OF_A_LAUNCH) and not node.keywords:
            return calls.method(self, tensor, name, node.args)
        return super().method(node, tensor, name)

    def visit_Call(self, node: ast.Call) -> Expr:
        call = super().visit_Call(node)
        return _on_the_device(call) if isinstance(call, OpCall) and call.aten else call


def _on_the_device(call: OpCall) -> OpCall:
    """`torch.zeros` and its like would make their tensor on the CPU."""
    if any(argument.type.holds_tensors for argument in call.children):
        return call
    schema = next(schema for schema in aten_overloads(call.op.partition(".")[0]) if schema.full_name == call.op)
    device = Apply(OPAQUE, "device")
    arguments = (
        device if parameter.type.base == "Device" and (given is None or given.type == NONE) else given
        for parameter, given in zip(schema.arguments, call.args, strict=True)
    )
    return replace(call, args=tuple(arguments))


def _values_read(expr: Expr) -> Iterator[str]:
    """The tensors of which `expr` reads more than the shape and the dtype."""
    children = expr.children
    match expr:
        case Name(name=name):
            yield name
        case Apply(function=function) if function in _OF_METADATA:
            children = ()
        case OpCall(op=op) if "_like" in op or op.startswith("new_"):
            children = children[1:]
        case OpCall(op=op) if op.endswith("_as") or op == "to.other":
            children = children[:1]
    for child in children:
        yield from _values_read(child)
