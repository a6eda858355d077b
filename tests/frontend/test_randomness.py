"""Which goldens the build takes for random, against what they do when they run."""

import pytest
import torch
import torch.nn.functional as F

from opgen.model.randomness import draws

GOLDENS = [
    "y = F.dropout(x, 0.5)",
    "y = F.dropout(x, 0.5, training=False)",
    "y = torch.dropout(x, 0.5, False)",
    "y = F.alpha_dropout(x, 0.5)",
    "y = F.rrelu(x - 1, training=x.ndim > 1)",
    "y = F.rrelu(x - 1)",
    "y = x + torch.empty_like(x).exponential_()",
    "y = torch.multinomial(x[0], 4)",
    "y = torch.nn.Dropout(0.5)(x)",
    "y = torch.distributions.Normal(x, 1).sample()",
    "y = torch.ops.aten.rand_like.default(x)",
    "y = F.scaled_dot_product_attention(x, x, x)",
    "y = F.scaled_dot_product_attention(x, x, x, None, 0.0)",
    "y = F.scaled_dot_product_attention(x, x, x, dropout_p=0.5)",
    "from torch import randn_like as noise\ny = noise(x)",
    "draw = torch.rand\ny = draw(8)",
    "normal = x * 2\ny = normal",
    "y = torch.rand(8, generator=None)",
    "y = torch.rand(8, generator=torch.Generator().manual_seed(3))",
    "import random\ny = x * random.gauss(0, 1)",
    "import random\ny = x * random.Random(3).random()",
    "import numpy as np\ny = x * np.random.default_rng().standard_normal()",
    "import numpy as np\ny = x * np.random.default_rng(3).normal()",
    "with torch.random.fork_rng():\n    torch.manual_seed(3)\n    y = torch.rand(8)",
]


@pytest.mark.parametrize("golden", GOLDENS)
def test_a_golden_is_random_if_two_runs_differ(golden):
    def run():
        names = {"torch": torch, "F": F, "x": torch.linspace(0.1, 0.9, 64).view(1, 8, 8)}
        exec(golden, names)
        return names["y"]

    torch.manual_seed(0)
    assert draws(golden) is not torch.equal(run(), run())
