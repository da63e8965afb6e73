"""Includes run one way, in the order that docs/architecture.md gives."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_a_folder_includes_only_from_those_above_it():
    order = re.findall(r"^\| `([\w/]+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)

    def rank(name):
        return order.index(max((folder for folder in order if name.startswith(f"{folder}/")), key=len))

    files = {file for folder in order for file in (ROOT / folder).rglob("*.[ch]pp")}
    upward = [
        (name, included)
        for name in (str(file.relative_to(ROOT)) for file in files)
        for included in re.findall(r'^#include "(.+)"', (ROOT / name).read_text(), re.MULTILINE)
        if rank(included) > rank(name)
    ]
    assert len(files) > 100
    assert upward == []
