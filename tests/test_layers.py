"""`./dev lint` holds the imports to the contract in pyproject.toml. This holds that to the table in the docs."""

import re
import tomllib
from itertools import groupby

from tests.scratch import REPOSITORY


def test_the_import_contract_is_the_table_in_the_docs():
    page = (REPOSITORY / "docs/architecture.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (\d+) \| `(\w+)", page, re.MULTILINE)
    documented = [{name for _, name in layer} for _, layer in groupby(rows, lambda row: row[0])]
    contracts = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    assert documented == [set(layer.split(" | ")) for layer in contracts[0]["layers"]]
