"""Seeded, well-typed expressions over the arguments of one op."""

import random

ARGUMENTS = "SymInt a, int b, float f, bool p, int[] xs, float[] fs, str s, int? o"

_FORMS = {
    "int": [
        *("a", "b", "0", "1", "2", "7", "-3", "xs[{int}]", "xs[-1]"),
        *("({int} + {int})", "({int} - {int})", "({int} * {int})", "({int} // {int})", "({int} % {int})"),
        *("(-{int})", "({int} ** 2)", "({int} ** 0)", "abs({int})", "ceil_div({int}, {int})", "({bool} + {int})"),
        *("len({ints})", "len(s)", "sum({ints})", "prod({ints})", "min({ints})", "max({int}, {int})"),
        *(
            "max(*{ints}, {int}, -9)",
            "{ints}[{int}]",
            "({int} if {bool} else {int})",
            "(o if o is not None else {int})",
        ),
    ],
    "float": [
        *("f", "0.5", "-2.0", "1e-3", "fs[0]", "({int} / {int})", "({float} + {int})", "({float} - {float})"),
        *("({float} * {float})", "({float} / {float})", "({float} // {float})", "({float} % {float})"),
        *("({int} ** -1)", "(abs({float}) ** 0.5)", "(-{float})", "max({float}, {float})", "min(fs)"),
        *("({float} if {bool} else {float})", "sum([{float}, {float}])"),
    ],
    "bool": [
        *("p", "True", "False", "(o is None)", '(s == "BSH")', '(s in ["a", "b"])', '("S" in s)'),
        *("({int} < {int})", "({int} <= {int} < {int})", "({int} == {int})", "({int} != {float})"),
        *("({float} >= {float})", "({bool} and {bool})", "({bool} or {bool} and {bool})", "(not {bool})"),
        *("({bool} == {bool})", "({int} in {ints})", "({int} not in [1, 2, {int}])", "({ints} == {ints})"),
        *("all([n > {int} for n in {ints}])", "any([{bool}, {bool}])", "(o is None or o > {int})"),
    ],
    "ints": [
        *("xs", "[1, 2, 3]", "[{int}, {int}]", "[*{ints}, {int}]", "({ints} + {ints})", "({ints} * ({int} % 4 - 1))"),
        *("{ints}[{int}:]", "{ints}[:{int}]", "{ints}[{int}:{int}:{int}]", "{ints}[::-1]", "sorted({ints})"),
        *("range({int} % 6)", "range({int} % 9, {int} % 9 - 4, {int})", "[n * {int} for n in {ints}]"),
        *("[n for n in {ints} if n % 2 == 0]", "[n + m for n in {ints} for m in [0, {int}]]"),
        "({ints} if {bool} else {ints})",
    ],
}


def expressions(count, seed=0):
    """Every form stands at the top of at least one."""
    generator = random.Random(seed)

    def fill(form, depth):
        head, *holes = form.split("{")
        for hole in holes:
            kind, _, tail = hole.partition("}")
            choices = [form for form in _FORMS[kind] if depth or "{" not in form]
            inner = fill(generator.choice(choices), depth - 1)
            head += (f"({inner})" if inner.startswith("-") else inner) + tail
        return head

    tops = [form for forms in _FORMS.values() for form in forms if "{" in form]
    return [fill(tops[index % len(tops)], index // len(tops)) for index in range(count)]
