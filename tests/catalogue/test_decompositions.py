"""Which ops of the catalogue an exported program can lose."""

import pytest
import torch
from torch.testing import assert_close
from torch.utils._pytree import tree_map_only

from opgen import reference
from opgen.cases import choose_suite
from opgen.frontend import load_catalogue
from opgen.testing.data import make_arguments
from tests.scratch import REPOSITORY

OPS = load_catalogue(REPOSITORY / "specs", REPOSITORY).ops


class Model(torch.nn.Module):
    def __init__(self, overload, arguments):
        super().__init__()
        self.overload, self.arguments = overload, arguments

    def forward(self, tensors):
        return self.overload(**self.arguments | tensors)


def check_decomposition(package, op, call):
    arguments = make_arguments(op, call.arguments, seed=0)
    model = Model(reference.generated_op(package, op), arguments)
    ours = {name: value for name, value in arguments.items() if op.schema.argument(name).type.value_type.holds_tensors}
    theirs = tree_map_only(torch.Tensor, torch.clone, ours)
    program = torch.export.export(model, (ours,)).run_decompositions(package.decompositions())
    assert "fused_ops" not in program.graph_module.code
    torch.manual_seed(0)
    results = program.module()(ours)
    torch.manual_seed(0)
    assert_close((results, ours), (model(theirs), theirs), equal_nan=True)


@pytest.mark.parametrize("name", OPS)
def test_the_golden_takes_the_ops_place(fused_ops, name):
    check_decomposition(fused_ops, OPS[name], choose_suite(OPS[name]).calls[0])
