"""ATen ops that the NPU has and the CPU lacks, made of others. Autograd follows those."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor


def _lstm_cell(
    input_gates: Tensor,
    hidden_gates: Tensor,
    cell: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    gates = _biased(input_gates, input_bias) + _biased(hidden_gates, hidden_bias)
    admit, forget, candidate, emit = gates.chunk(4, 1)
    cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell, _no_workspace(cell)


def _gru_cell(
    input_gates: Tensor,
    hidden_gates: Tensor,
    hidden: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    input_reset, input_update, input_new = _biased(input_gates, input_bias).chunk(3, 1)
    hidden_reset, hidden_update, hidden_new = _biased(hidden_gates, hidden_bias).chunk(3, 1)
    new = (input_new + (input_reset + hidden_reset).sigmoid() * hidden_new).tanh()
    return new + (input_update + hidden_update).sigmoid() * (hidden - new), _no_workspace(hidden)


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


def _no_workspace(like: Tensor) -> Tensor:
    """Only the fused backward kernel would read it."""
    return like.new_empty(0)


def _with_out_dtype(product: Callable[..., Tensor], *arguments: Any, **scales: Any) -> Tensor:
    *operands, dtype = arguments
    return product(*(operand.float() for operand in operands), **scales).to(dtype)


COMPOSITIONS: dict[str, Callable[..., Any]] = {
    "aten::_thnn_fused_lstm_cell": _lstm_cell,
    "aten::_thnn_fused_gru_cell": _gru_cell,
    "aten::mm.dtype": partial(_with_out_dtype, torch.mm),
    "aten::bmm.dtype": partial(_with_out_dtype, torch.bmm),
    "aten::addmm.dtype": partial(_with_out_dtype, torch.addmm),
    "aten::baddbmm.dtype": partial(_with_out_dtype, torch.baddbmm),
}
