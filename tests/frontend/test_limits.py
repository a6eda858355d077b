"""Input past a limit is refused with that limit's message."""

import pytest

from tests.frontend.loading import errors, spec_with

ALIASES = "\n".join(["a0: &a0 [x, x]", *(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(60))])
LETS = "let:\n  a0: M\n" + "".join(f"  a{n + 1}: a{n} + a{n}\n" for n in range(60))
PAST_A_LIMIT = {
    "1 MiB at most": spec_with() + "#" * (1 << 20),
    "nest 32 levels": "doc: " + "[" * 100_000 + "]" * 100_000,
    "20000 values at most": ALIASES,
    "1048576 characters at most": f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 20}]",
    "10000 characters at most": spec_with(f"requires:\n  - M > {'1 + ' * 3000}1"),
    "nest 60 levels": spec_with(f"requires:\n  - M > {'1 + ' * 100}1"),
    "too many nested parentheses": spec_with(f"requires:\n  - M > {'(' * 300}1{')' * 300}"),
    "32 times as long": spec_with(f"requires:\n  - {'(0 <= ' * 20}M{' <= 3)' * 20}"),
    "50000 characters at most": spec_with("golden: |\n" + "  x = x\n" * 10_000),
    "nest 120 levels": spec_with(f"golden: return {'x + ' * 200}x"),
    "2000 terms at most": spec_with(LETS),
    "64 arguments at most": spec_with(f"op: f({', '.join(f'int a{n}' for n in range(65))}) -> ()"),
    "120 characters at most": spec_with(f"op: {'f' * 300}() -> ()"),
    "neither UTF-8 nor UTF-16": spec_with("doc: 中文").encode("gbk"),
    "does not allow the character U+0007": spec_with("doc: \a"),
    "this spec is empty": "# nothing\n",
    "a file holds one op": f"{spec_with()}---\n{spec_with()}",
}


@pytest.mark.parametrize("message", PAST_A_LIMIT)
def test_it_is_refused(tmp_path, message):
    (error,) = errors(tmp_path, f=PAST_A_LIMIT[message])
    assert message in error.message
