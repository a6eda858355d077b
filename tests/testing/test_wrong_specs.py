"""A wrong spec fails and its corrected twin passes. These checks need no device, so nothing is compiled."""

import re
import runpy
from dataclasses import dataclass
from types import ModuleType

import pytest
import yaml

from opgen.testing.devices import Cpu
from opgen.testing.harness import Harness
from opgen.testing.judge import Mismatch
from opgen.testing.summary import UNABLE_TO_FAIL


@dataclass
class Twins:
    """`y = golden(x, w)`, with two formulas for `x`."""

    golden: str
    right: str
    wrong: str | None
    dtype: str = "bfloat16"
    y: str = "T[M, H]"
    arguments: str = ""
    w: str = "T[M, H]"
    data: str | None = None
    tolerance: str | None = None

    def spec(self, name, formula):
        spec = {
            "op": f"{name}(Tensor x, Tensor w{self.arguments}) -> Tensor",
            "dtypes": {"T": [self.dtype]},
            "inputs": {"x": "T[M, H]", "w": self.w},
            "requires": ["H > 0 and M > 0"],
            "outputs": {"y": self.y},
            "golden": f"return {self.golden}",
            "backward": {"x": formula.replace("dy", "y.grad")},
        }
        if self.data:
            spec["tests"] = {"data": {"x": self.data}}
        if self.tolerance:
            spec["tolerance"] = {"x.grad": self.tolerance}
        return yaml.safe_dump(spec, width=1000)


_NORM = "x.norm(2, [-1], True)"
_RSTD = "(x.square().mean(-1, keepdim=True) + 1e-9).rsqrt()"
FORMULAS = {
    "sign": Twins("(w - x).abs().mean(-1) / 512", "dy[:, None] * (x - w).sign() / (512 * H)",
                  "dy[:, None] * (w - x).sign() / (512 * H)", y="T[M]"),
    "half_percent": Twins("x * w", "dy * w", "dy * w * 1.005"),
    "loose_tolerance": Twins("x * w", "dy * w", "dy * w * 1.02", tolerance="allclose(rtol=0.1, atol=0.1)"),
    "tiny": Twins("w + 1e-9 * x.sin()", "1e-9 * dy * x.cos()", "1e-9 * dy", "float16"),
    "small_term": Twins("x + 1e-5 * x * x", "dy * (1 + 2e-5 * x)", "dy"),
    "far_clamp": Twins("x.clamp(max=20000)", "dy * (x <= 20000)", "dy", "float16"),
    "inner_clamp": Twins("(x * w / 64).clamp(-90, 90)", "dy * w / 64 * ((x * w).abs() <= 5760)", "dy * w / 64"),
    "moved_threshold": Twins("x.clamp(min=-448)", "dy * (x >= -448)", "dy * (x >= -440)"),
    "window": Twins("torch.where((x > 70) & (x < 71), 0, x)", "dy * ((x <= 70) | (x >= 71))", "dy"),
    "shifted_relu": Twins("x + F.relu(x - 5000)", "dy + dy * (x > 5000)", "dy"),
    "small_floor": Twins("x.abs().clamp_min(1e-8).log()", "dy / x * (x.abs() >= 1e-8)", "dy / x"),
    "row_threshold": Twins(f"{_NORM}.clamp(max=4000)", f"dy * x / y * ({_NORM} <= 4000)", "dy * x / y", y="T[M, 1]"),
    "argument_threshold": Twins("x.clamp(max=limit)", "dy * (x <= limit)", "dy", arguments=", float limit=3000"),
    "clamp_in_formula": Twins("x * x / 2", "dy * x", "dy * x.clamp(-5000, 5000)"),
    "normal_data": Twins("F.hardtanh(x, -9, 9)", "dy * (x.abs() < 9)", "dy", data="normal(0, 1)"),
    "epsilon": Twins(_RSTD, "-dy * x * y**3 / H", "-dy * x * x.square().mean(-1, keepdim=True) ** -1.5 / H",
                     y="T[M, 1]"),
    "soft_cap": Twins("500 * (x / 500).tanh()", "dy * (1 - (y / 500) ** 2)", "dy"),
    "huber": Twins("F.huber_loss(x, w, reduction='none', delta=2500.0)", "dy * (x - w).clamp(-2500, 2500)",
                   "dy * (x - w)"),
    "padding_index": Twins("torch.where(w == -1, 0, x)", "dy * (w != -1)", "dy", w="int64[M, H]"),
    "full_mask": Twins("x.masked_fill(w.all(), 0)", "dy * ~w.all()", "dy", w="bool[M, H]"),
    "mode_with_big_mask": Twins("x * (mode if mode == 5 or mode == 6 else 1)",
                                "dy * (5 if mode == 5 else 6 if mode == 6 else 1)",
                                "dy * (5 if mode == 5 else 6.01 if mode == 6 else 1)",
                                arguments=", int mode=0", w="bool[200, 200]"),
    "casts": Twins("(x.float() * w.half()).to(T)", "(dy.float() * w.bfloat16()).to(x.dtype)", "dy * w * 0.99"),
    "called_op": Twins("x.square() * w", "square_backward(dy * w, x, 2.0)", "square_backward(dy * w, x, 2.02)"),
    # Right ones that rounding, ties or a domain could make look wrong.
    "short_constants": Twins("F.gelu(x)", "dy * (0.5 + 0.5 * (x * 0.7071).erf() + x * 0.3989 * (-x * x / 2).exp())",
                             None),
    "saturates": Twins("(x * 40).tanh()", "dy * 40 * (1 - y * y)", None),
    "overflows": Twins("F.softplus(x * w)", "dy * w * (x * w).exp() / (1 + (x * w).exp())", None),
    "cancels": Twins("x.softmax(-1).sum(-1, keepdim=True)", "dy * torch.zeros_like(x)", None, y="T[M, 1]"),
    "softmax": Twins("(x * w).softmax(-1)", "w * y * (dy - (dy * y).sum(-1, keepdim=True))", None),
    "log_softmax": Twins("x.softmax(-1).log()", "dy - y.exp() * dy.sum(-1, keepdim=True)", None),
    "ties": Twins("x.amax(-1, keepdim=True)", "torch.zeros_like(x).scatter(-1, x.argmax(-1, True), dy)", None,
                  y="T[M, 1]", data="randint(1, 4)"),
    "domain": Twins("x.atanh()", "torch.where(x.abs() < 1, dy / (1 - x * x), 0)", None),
    "stated_domain": Twins("x.sqrt()", "dy / (2 * y)", None, data="uniform(0.5, 2)"),
    "periodic": Twins("(x * w).sin()", "dy * w * (x * w).cos()", None),
    "straight_through": Twins("x + (x.round() - x).detach()", "dy", None),
}  # fmt: skip

UNABLE = {
    "stays_inside": (Twins("x.clamp(-6, 6)", "dy", None, data="uniform(-4, 4)"), "stays on one side of a threshold"),
    "ignored": (Twins("x.sign()", "dy", None, tolerance="ignore()"), "is `ignore\\(\\)`"),
    "no_derivative": (Twins("x.sqrt()", "dy", None, data="uniform(-2, -1)"), "no finite `x.grad`"),
    "vanishing": (Twins("x * 1e-30", "-dy * 1e-30", None), "all zeros would pass"),
    "bits": (Twins("x * (w.view(torch.int32) & 1)", "dy * 0", None, "float32"), "reads the bits"),
}

SQUARE_BACKWARD = """
op: square_backward(Tensor grad, Tensor x, float factor) -> Tensor
dtypes: {T: [bfloat16]}
inputs: {grad: "T[M, H]", x: "T[M, H]"}
outputs: {dx: "T[M, H]"}
golden: return (factor * grad * x).to(T)
"""

# The golden, the dtype of `x`, the output's dtype and a rule, and what the failure says.
CASTS = {
    "mean_as_int": ("x.mean(-1)", "float32", "int32", "H > 0", "becomes 0"),
    "mean_as_bool": ("x.mean(-1)", "float32", "bool", "H > 0", "becomes 1"),
    "index_as_int8": ("x.argmax(-1)", "float32", "int8", "H > 0", "int8, destroys"),
    "index_as_int16": ("x.argmax(-1)", "bfloat16", "int16", "H > 0", "which the spec allows"),
    "index_as_float16": ("x.argmax(-1)", "float32", "float16", "H > 0", "float16, destroys"),
    "index_as_input": ("x.argmin(-1)", "float16", "T", "H > 0", "float16, destroys"),
    "sum_as_int8": ("x.sum(-1)", "int8", "int8", "H > 0", "int8, destroys"),
    "negative_as_uint8": ("(x[:, 0] * 100).round()", "float32", "uint8", "H > 0", "uint8, destroys"),
    "huge_as_float16": ("x.abs().sum(-1) * 1e9", "float32", "float16", "H > 0", "becomes inf"),
    "complex_as_real": ("x.sum(-1) * 1j", "float32", "float32", "H > 0", "float32, destroys"),
    "index_as_int32": ("x.argmax(-1)", "float32", "int32", "H > 0", None),
    "index_that_fits": ("x.argmax(-1)", "float32", "int8", "0 < H <= 128", None),
    "rounded": ("(x[:, 0] * 300).round().clamp(-128, 127)", "float32", "int8", "H > 0", None),
    "cast_in_golden": ("x.sum(-1).int()", "float32", "int32", "H > 0", None),
    "narrower_float": ("x.sum(-1)", "float32", "bfloat16", "H > 0", None),
    "integer_division": ("x[:, 0] / 3", "int32", "T", "H > 0", None),
    "packed": ("x[:, 0].int() << 5", "int8", "int8", "H > 0", None),
}


def _cast_spec(name, golden, dtype, output, rule, _):
    return f"""
op: {name}(Tensor x) -> Tensor
dtypes: {{T: [{dtype}]}}
inputs: {{x: "T[M, H]"}}
requires: ["{rule}"]
outputs: {{y: "{output}[M]"}}
golden: "return {golden}"
"""


@pytest.fixture(scope="module")
def outcome(make_project):
    """`outcome(op, check)` gives the first failure, or "", and the reasons why cases are unable to fail."""
    specs = {"square_backward": SQUARE_BACKWARD}
    for name, twins in FORMULAS.items():
        specs[f"{name}_right"] = twins.spec(f"{name}_right", twins.right)
        if twins.wrong:
            specs[f"{name}_wrong"] = twins.spec(f"{name}_wrong", twins.wrong)
    specs |= {name: twins.spec(name, twins.right) for name, (twins, _) in UNABLE.items()}
    specs["no_chain_rule"] = Twins("x * w", "w", None).spec("no_chain_rule", "w")
    specs |= {name: _cast_spec(name, *row) for name, row in CASTS.items()}
    scratch = make_project(specs, "twin_ops")
    scratch.opgen("build")
    ops = scratch.project.load().ops

    def run(name, check):
        cases = runpy.run_path(str(scratch.generated / "tests" / f"test_{name}.py"))["CASES"]
        harness, reasons = Harness(ops[name], ModuleType("twin_ops"), Cpu(), cases, ops=ops), []
        for case in cases:
            try:
                check(harness, case)
            except Mismatch as mismatch:
                return f"{case.id}: {mismatch}", reasons
            if UNABLE_TO_FAIL in harness.notes:
                reasons.append(harness.notes.pop(UNABLE_TO_FAIL))
        return "", reasons

    return run


@pytest.mark.parametrize("name", FORMULAS)
def test_a_right_formula_passes(outcome, name):
    assert outcome(f"{name}_right", Harness.check_formulas) == ("", [])


@pytest.mark.parametrize("name", [name for name, twins in FORMULAS.items() if twins.wrong])
def test_a_wrong_formula_fails(outcome, name):
    failure, _ = outcome(f"{name}_wrong", Harness.check_formulas)
    assert "`x.grad` differs from the golden's derivative" in failure


def test_formulas_must_read_a_gradient(outcome):
    failure, _ = outcome("no_chain_rule", Harness.check_formulas)
    assert "no formula reads an incoming gradient such as `y.grad`" in failure


@pytest.mark.parametrize("name", UNABLE)
def test_a_gradient_check_that_is_unable_to_fail_says_why(outcome, name):
    failure, reasons = outcome(name, Harness.check_formulas)
    assert not failure
    assert re.search(UNABLE[name][1], reasons[0])


@pytest.mark.parametrize("name", CASTS)
def test_an_output_dtype_must_hold_the_goldens_values(outcome, name):
    failure, _ = outcome(name, Harness.check_output_dtypes)
    expected = CASTS[name][-1]
    assert expected in failure if expected else not failure
