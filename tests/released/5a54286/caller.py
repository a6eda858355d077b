"""Run under `opgen sim`."""

from pathlib import Path

import released_ops
import torch

from opgen.cases import choose_suite
from opgen.project import find_project
from opgen.sim.observe import launches
from opgen.spec import load_catalogue

x = torch.tensor([[2.0, 4.0, 0.0, 0.0]], requires_grad=True)
y, gate = released_ops.gated(x, bias=torch.ones(2), scale=3.0)
y.sum().backward()
print(y.tolist(), gate.tolist(), x.grad.tolist())

released_ops.gated(x.detach(), y=(y := torch.empty(1, 2)), gate=torch.empty(1, 2))
print(y.tolist(), torch.ops.released_ops.total([torch.ones(2), torch.ones(2)], times=3).tolist())

try:
    released_ops.gated(torch.ones(1, 3))
except RuntimeError as error:
    print(error)

x = x.detach().npu()
with launches() as launched:
    y, _ = released_ops.gated(x)
[launch] = launched
print(y.cpu().tolist(), launch["kernel"], launch["kind"], launch["golden"], launch["arguments"][0]["shape"])

project = find_project(Path.cwd())
ops = load_catalogue(project.specs, project.root).ops
print(project.package, list(ops), choose_suite(ops["gated"]).calls[0].case)
