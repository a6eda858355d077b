"""Whether a spec's Python draws random numbers, told from its text alone.

What this misses, such as a draw inside an imported function, `runtime/draws.py` finds when the golden runs.
"""

import ast
from collections.abc import Sequence
from functools import cache

# The names that the key `random` defines.
DRAWN = ("seed", "offset")

# Functions, methods and modules, by their last name.
_DRAWING = """rand rand_like randn randn_like randint randint_like randperm random random_ bernoulli bernoulli_ binomial
multinomial normal normal_ poisson uniform_ cauchy_ exponential_ geometric_ log_normal_ trunc_normal_ _standard_gamma
_sample_dirichlet sample rsample gumbel_softmax fractional_max_pool2d fractional_max_pool3d dropout dropout_ dropout1d
dropout2d dropout3d native_dropout alpha_dropout feature_dropout feature_alpha_dropout Dropout Dropout1d Dropout2d
Dropout3d AlphaDropout FeatureAlphaDropout RReLU rrelu rrelu_ scaled_dot_product_attention"""
# The parameter that can turn a draw off: its names, its position, and whether the function draws without it.
_TRAINING = ("training", "train")
_SWITCHES = {
    **dict.fromkeys(("dropout", "dropout_", "dropout1d", "dropout2d", "dropout3d"), (_TRAINING, 2, True)),
    **dict.fromkeys(("native_dropout", "feature_dropout"), (_TRAINING, 2, True)),
    **dict.fromkeys(("alpha_dropout", "feature_alpha_dropout"), (_TRAINING, 2, False)),
    **dict.fromkeys(("rrelu", "rrelu_"), (_TRAINING, 3, False)),
    "scaled_dot_product_attention": (("dropout_p",), 4, False),
}
_SEEDING = ("torch.manual_seed", "torch.random.manual_seed", "torch.default_generator.manual_seed")

# The same for Python's `random` and NumPy's.
_OTHER_SEEDING = ("seed", "Random", "RandomState", "default_rng")


@cache
def draws(code: str) -> bool:
    """Whether the results depend on the default generator. A body that seeds what it draws from is repeatable."""
    nodes = list(ast.walk(ast.parse(code)))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    if any(ast.unparse(call.func) in _SEEDING for call in calls):
        return False
    seeded = (_last_name(call.func) for call in calls if call.args or call.keywords)
    if _uses_other_generators(nodes):
        return not any(name in _OTHER_SEEDING for name in seeded)
    imported = {alias.asname or alias.name: alias.name for alias in nodes if isinstance(alias, ast.alias)}
    called = {call.func: call for call in calls}
    # `torch.random` is a module, in `torch.random.fork_rng()`.
    owners = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    for node in nodes:
        match node:
            case ast.Attribute(value=ast.Name(id="ascend")):  # it is given its seed
                continue
            case ast.Attribute(attr=name) if name != "random" or node not in owners:
                pass
            case ast.Name(id=alias) if alias in imported and node not in owners:
                name = imported[alias]
            case _:
                continue
        if name in _DRAWING.split() and (node not in called or _may_draw(name, called[node])):
            return True
    return False


def _uses_other_generators(nodes: Sequence[ast.AST]) -> bool:
    for node in nodes:
        match node:
            case ast.alias(name="random" | "numpy.random") | ast.ImportFrom(module="random" | "numpy.random"):
                return True
            case ast.Attribute(value=ast.Name(id="np" | "numpy"), attr="random"):
                return True
    return False


def _last_name(node: ast.expr) -> str:
    return ast.unparse(node).rpartition(".")[2]


def _may_draw(name: str, call: ast.Call) -> bool:
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    if "generator" in keywords and not _is_off(keywords["generator"]):
        return False
    is_unpacked = None in keywords or any(isinstance(argument, ast.Starred) for argument in call.args)
    if name not in _SWITCHES or is_unpacked:
        return True
    names, position, by_default = _SWITCHES[name]
    given = [*call.args[position : position + 1], *(keywords[key] for key in names if key in keywords)]
    return not _is_off(given[0]) if given else by_default


def _is_off(argument: ast.expr) -> bool:
    return isinstance(argument, ast.Constant) and not argument.value
