"""Whether a kernel takes the strided tensors that a launch can pass it."""

from collections.abc import Iterator, Sequence

from opgen.ascend import PLAIN
from opgen.cann.declaration import Declaration
from opgen.cann.prototype import contiguous_spelling
from opgen.expr.logic import implies
from opgen.expr.tree import Apply, Comprehension, Expr, Local, Name, negate, walk
from opgen.model.launch import AclnnStep, Launch
from opgen.model.op import Op
from opgen.model.strides import strided_tensors, strides_read_in, tensors_behind
from opgen.verify.arguments import PassedArgument
from opgen.verify.calls import SampleCall
from opgen.verify.difference import Disagreement, spell_list


def check_strides(
    op: Op,
    launch: Launch,
    step: AclnnStep,
    arguments: Sequence[PassedArgument],
    calls: Sequence[SampleCall],
    declaration: Declaration,
) -> Iterator[Disagreement]:
    if not declaration.same_strides:
        return
    earlier = op.launches[: next(index for index, other in enumerate(op.launches) if other is launch)]
    facts = [negate(other.when.root) for other in earlier if other.when]
    facts += [part.when.root for part in (launch, step) if part.when]
    passed = {name for argument in step.arguments for name in strides_read_in(argument.root)}
    strides = _Strides(op, launch)
    chips, kernel = declaration.chips, declaration.prototype.name
    for position, name in declaration.tensors.items():
        argument = arguments[position]
        if not strides.may_have(argument.value.root, facts):
            continue
        # One element is contiguous in any layout.
        socs = {call.soc for call in calls if any(tensor.numel() > 1 for tensor in call.tensors[position])}
        configs = {soc: config for soc, (config, _) in chips.items() if soc in socs}
        inputs = {soc: config for soc, config in configs.items() if config.tensors[name] in config.inputs}
        if passed & set(tensors_behind(argument.value.root)):
            failing = [soc for soc, config in inputs.items() if config.contiguity(name) != "IgnoreContiguous"]
            problem = f"this launch passes the strides of `{argument.name}`, but `{kernel}` does not keep them"
            advice = f"mark `{name}` as `IgnoreContiguous()` in the definition"
        else:
            failing = [soc for soc, config in inputs.items() if config.contiguity(name) is None]
            problem = f"`{argument.value}` can have strides, but `{kernel}` takes only a contiguous `{name}`"
            advice = f"write `{_made_contiguous(argument)}`, or mark it as `AutoContiguous()` in the definition"
        if failing:
            config, file = chips[failing[0]]
            where = f" on {spell_list(failing)}" if len(failing) < len(inputs) else ""
            yield Disagreement(f"{problem}{where}; {advice}", file, config.tensors[name].line)


def _made_contiguous(argument: PassedArgument) -> str:
    value = argument.value
    text = value.text if argument.name and " if " not in value.text else f"({value.text})"
    return contiguous_spelling(text, is_list=value.root.type.required.is_list, is_optional=value.root.type.is_optional)


class _Strides:
    def __init__(self, op: Op, launch: Launch) -> None:
        self._op, self._read, self._results = op, strided_tensors(launch), launch.results
        self._locals: dict[str, Expr] = {}

    def may_have(self, value: Expr, facts: Sequence[Expr]) -> bool:
        if not value.type.holds_tensors or _is_known_contiguous(value, facts):
            return False
        match value:
            case Name(definition=Expr() as definition):
                return self.may_have(definition, facts)
            case Name(name=name) if name in self._results:
                return True
            case Name(name=name):
                # A tensor that is written is passed as a contiguous copy, and one in a private format must be whole.
                is_copied = name in self._op.mutated and name not in self._read
                return name in self._op.inputs and not is_copied and PLAIN in self._op.formats[name]
            case Local(name=name):
                return self.may_have(self._locals[name], facts)
            case Comprehension():
                self._locals[value.variable] = value.source
                return self.may_have(value.element, facts)
            case Apply(function="contiguous" | "npu"):
                return False
            case Apply(function="t" | "transpose"):
                return True
            case Apply(function="if", args=(condition, then, otherwise)):
                return self.may_have(then, [*facts, condition]) or self.may_have(otherwise, [*facts, negate(condition)])
        return any(self.may_have(child, facts) for child in value.children)


def _is_known_contiguous(value: Expr, facts: Sequence[Expr]) -> bool:
    nodes = (node for fact in facts for node in walk(fact, into_lets=True))
    tests = [node for node in nodes if isinstance(node, Apply) and node.function == "is_contiguous"]
    return any(value in (test.args[0], *_unwrapped(test.args[0])) and implies(facts, test) for test in tests)


def _unwrapped(value: Expr) -> tuple[Expr, ...]:
    return value.args if isinstance(value, Apply) and value.function == "unwrap" else ()
