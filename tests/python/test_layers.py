"""Includes point down the table of folders in docs/architecture.md."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TABLE = (ROOT / "docs/architecture.md").read_text().partition("\n## ")[0]
LAYERS = re.findall(r"^\| `([\w/]+)/` \|", TABLE, re.MULTILINE)


def includes_of(folder):
    """Each file of the folder, with each file of ours that it includes."""
    for file in (ROOT / folder).rglob("*"):
        if file.suffix in (".cpp", ".hpp", ".cu", ".cuh"):
            for name in re.findall(r'^#include ["<](.*?)[">]', file.read_text(), re.MULTILINE):
                places = [each / name for each in (file.parent, ROOT / "src", ROOT / "include")]
                for header in [each for each in places if each.is_file()][:1]:
                    yield file.relative_to(ROOT), header.resolve().relative_to(ROOT)


def test_every_folder_of_src_has_a_row():
    assert {f"src/{each.name}" for each in (ROOT / "src").iterdir()} <= set(LAYERS)


@pytest.mark.parametrize("folder", [*LAYERS, "python", "examples"])
def test_includes_point_down(folder):
    allowed = LAYERS[LAYERS.index(folder) :] if folder in LAYERS else [folder, "include"]
    includes = list(includes_of(folder))
    assert includes
    assert not [
        f"{file} includes {header}" for file, header in includes if not any(map(header.is_relative_to, allowed))
    ]
