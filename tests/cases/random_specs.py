"""Specs with random rules, to try the search on what no one wrote for it."""

import random

_TEMPLATE = """
op: >-
  {name}(Tensor x, Tensor? w, Tensor[] parts, int n, int[] axes, float rate=0.5, str mode="a", int? code=None,
  bool flag=False, int[2] pair=1, Scalar alpha=1) -> Tensor
dtypes: {{T: [float16, int8]}}
inputs:
  x: T[*lead, A, B]
  w: T[~A, C] if flag else T[*~lead, C]
  parts: list[float32[M_i, B]]
let:
  size: {size}
requires:
{rules}
outputs:
  y: T[A, max(size, 0)]
golden: return x
"""
_GRAMMAR = {
    "bool": [
        *(f"<int> {op} <int>" for op in ("==", "==", "!=", "<", "<=", ">", ">=")),
        "<int> % <int> == 0",
        "<int> in <list>",
        "<int> not in <list>",
        "<list> == <list>",
        "<list> != <list>",
        "<float> < <float>",
        "<float> == <float>",
        "(<bool> or <bool>)",
        "(<bool> and <bool>)",
        "(<bool> if <bool> else <bool>)",
        "(not <bool>)",
        "all([i > <int> for i in <list>])",
        "any([<list>[i] == <int> for i in <list> if <bool>])",
        "(w is None or w.ndim == <int>)",
        "(w is not None and w.shape == <list>)",
        "(code is None or dtype(code) == T)",
        "(code is not None and code > <int>)",
        "all([p.shape[0] <= <int> and p.dtype != T for p in parts])",
        'mode in ["a", "b"]',
        '"b" in mode',
        "T == int8",
        "flag",
    ],
    "int": [
        *(f"(<int> {op} <int>)" for op in ("+", "-", "*", "//", "%")),
        *(f"{function}(<list>)" for function in ("len", "sum", "prod", "min", "max")),
        *("<list>[<int>]", "abs(<int>)", "(-<int>)", "<int> ** 2", "ceil_div(<int>, <int>)", "min(<int>, <int>)"),
        *("(<int> if <bool> else <int>)", "(flag + <int>)", "len(mode)", "len(parts)", "x.numel()", "x.ndim"),
    ],
    "list": [
        *("[<int>, <int>]", "[*<list>, <int>]", "(<list> + <list>)", "(<list> * <int>)", "range(<int>)"),
        *("sorted(<list>)", "<list>[<int>:]", "<list>[::<int>]", "[i + <int> for i in <list>]"),
        *("[j for i in <list> for j in range(i)]", "(<list> if <bool> else <list>)", "parts[<int>].shape"),
    ],
    "float": ["(<float> * <float>)", "(<int> / <int>)", "(<float> - <int>)", "<float> ** <float>", "(<float> // 2)"],
}
_LEAVES = {
    "bool": ["flag", "A > n"],
    "int": ["A", "B", "n", "A", "B", "n", "0", "1", "2", "(-1)", "16"],
    "list": ["lead", "axes", "pair", "M_i", "x.shape"],
    "float": ["rate", "alpha", "0.0", "2.5"],
}


def _expression(kind, depth, chance):
    if depth == 0 or (kind != "bool" and chance.random() < 0.3):
        return chance.choice(_LEAVES[kind])
    text = chance.choice(_GRAMMAR[kind])
    for part in _GRAMMAR:
        while f"<{part}>" in text:
            text = text.replace(f"<{part}>", _expression(part, depth - 1, chance), 1)
    return text


def random_spec(seed):
    chance = random.Random(seed)
    rules = "\n".join(f"  - '{_expression('bool', chance.randint(1, 3), chance)}'" for _ in range(chance.randint(1, 3)))
    return _TEMPLATE.format(name=f"random_{seed}", size=f"'{_expression('int', 1, chance)}'", rules=rules)
