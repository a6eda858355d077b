"""The inputs about which an op's launches ask `needs_grad`."""

from opgen.expr.tree import Apply, Name, walk
from opgen.model.op import Op
from opgen.model.strides import expressions_of


def asked_for_gradients(op: Op) -> list[str]:
    """Those that a caller can pass with `requires_grad`: an op refuses that where it writes to the caller's tensors."""
    if any(output.argument for output in op.outputs):
        return []
    nodes = (node for launch in op.launches for expr in expressions_of(launch) for node in walk(expr))
    asked = [node.args[0] for node in nodes if isinstance(node, Apply) and node.function == "needs_grad"]
    names = {tensor.name for tensor in asked if isinstance(tensor, Name)}
    return [name for name in op.inputs if name in names and name not in (*op.mutated, *op.host)]
