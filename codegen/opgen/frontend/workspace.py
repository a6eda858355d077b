"""The `workspace` key: an argument that is the kernels' workspace, or an op that returns one."""

from dataclasses import replace

from opgen.expr.check import check
from opgen.expr.scope import Scope
from opgen.expr.tree import Const
from opgen.expr.types import DTYPE, INT, TENSOR, optional
from opgen.frontend.document import Text
from opgen.frontend.report import Report, mistake, unknown
from opgen.frontend.structure import Tree, key_of
from opgen.model.launch import SIZING_SUFFIX, AclnnStep, AtenStep, Launch, LaunchStep
from opgen.model.op import Backward, Comparator, Op, Output, Result
from opgen.model.schema import Schema
from opgen.model.source import Code
from opgen.model.tensor_types import Dim, Shaped

_RESULT = "workspace"
_EMPTY = Dim("0", value=Const(INT, 0))


def returns_workspace(tree: Tree) -> bool:
    return "result" in tree.get("workspace", {})


def without_workspace(schema: Schema, tree: Tree, report: Report) -> Schema:
    """The schema as the other keys see it. A workspace has no type, and no expression or golden can read it."""
    if returns_workspace(tree):
        return replace(schema, returns=())
    if name := tree.get("workspace", {}).get("argument"):
        with report.catching():
            argument = schema.argument(name)
            if argument is None:
                raise unknown("argument", name, [other.name for other in schema.arguments if other.type.is_tensor])
            if argument.type.value_type != optional(TENSOR) or not argument.default:
                raise mistake(name, f"a call may leave its workspace out, so write `Tensor? {name}=None`")
            if name in tree["inputs"]:
                raise mistake(
                    key_of(tree["inputs"], name), "a workspace has any dtype and shape, so it has no entry here"
                )
            return replace(schema, arguments=tuple(other for other in schema.arguments if other is not argument))
    return schema


def with_workspace(op: Op, schema: Schema, tree: Tree, scope: Scope, report: Report) -> Op:
    """`op` was read without the key."""
    if "workspace" in tree:
        with report.catching():
            written, key = tree["workspace"], key_of(tree, "workspace")
            if len(written) != 1:
                raise mistake(key, "the workspace is either an `argument` or the `result`")
            if not any(isinstance(step, AclnnStep) for step in op.launch_steps):
                raise mistake(key, "only an aclnn kernel has a workspace, and this op launches none")
            if returns_workspace(tree):
                return _sizing_op(replace(op, schema=schema), tree, scope)
            if (name := written["argument"]) in scope.names:
                raise mistake(name, f"`{name}` is also a dim, type variable, `let` or output")
            return replace(op, schema=schema, workspace=str(name))
    return op


def _sizing_op(op: Op, tree: Tree, scope: Scope) -> Op:
    """It checks a call as `op` does. Then it asks each kernel for a size, where `op` would run it."""
    written: Text = tree["workspace"]["result"]
    if [result.type.value_type for result in op.schema.returns] != [TENSOR]:
        raise mistake(written, "an op that returns a workspace returns nothing else; end its schema with `-> Tensor`")
    if mutable := [argument.name for argument in op.arguments if argument.type.mutable]:
        raise mistake(written, f"this op runs no kernel, so it does not write to `{mutable[0]}`; drop the `!` there")
    if _RESULT in scope.names:
        raise mistake(written, f"the result is called `{_RESULT}`, so nothing else can be")
    dtype = check(written, scope, DTYPE)
    parity = tree.get("tests", {}).get("parity")
    is_inherited = parity is not None and parity.file is not tree["op"].file
    return replace(
        op,
        outputs=(Output(_RESULT, Shaped(f"{dtype}[0]", dtype, (_EMPTY,))),),
        results=(Result((_RESULT,), "output"),),
        numbers={},
        golden=Code("return torch.empty(0)", ()),
        baseline=None,
        tolerances={"default": Comparator("ignore", {}, "ignore()")},
        backward=Backward(non_differentiable=(_RESULT,)),
        launches=tuple(_sizing_launch(op, launch) for launch in op.launches),
        cpu=None,
        parallel=(),
        tests=replace(op.tests, parity=None) if is_inherited else op.tests,
    )


def _sizing_launch(op: Op, launch: Launch) -> Launch:
    steps: list[LaunchStep] = []
    # Only these can make a later kernel's arguments.
    preparing: list[AtenStep] = []
    for step in launch.steps:
        if isinstance(step, AtenStep):
            preparing.append(step)
        elif isinstance(step, AclnnStep):
            name = step.name + SIZING_SUFFIX
            text = step.text.replace(step.name, name, 1)
            steps += [*preparing, replace(step, name=name, text=text, outputs=(), golden=None, op_host=False)]
            preparing = []
    if not steps:
        return Launch(launch.when, {}, {}, ())
    scratch = {output.name: output.type for output in op.outputs} | dict(launch.scratch)
    formats = {output.name: output.format for output in op.outputs if output.format} | dict(launch.formats)
    return Launch(launch.when, scratch, launch.fill, tuple(steps), formats=formats)
