"""README.md and docs/: their code runs, their links lead somewhere, and what they quote is there.

```cpp or ```python   runs on the CPU, in a folder with the files of manual/. Python starts with `cp` imported. C++
                      without `main` is a function's body, after any lines of `#include` and `using`, and any kernels.
```text output        straight after such a block, is all that it prints.
```cpp from PATH      is not run, but stands in that file. A line `// ...` leaves some out.
"""

import dataclasses
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lockstep
from support import mpi_settings

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
COMMAND = Path(lockstep._core.__file__).parents[2] / "bin/lockstep"
FENCE = re.compile(r"^```(\w*) ?(.*)\n((?:.*\n)*?)```\n(?:```text output\n((?:.*\n)*?)```\n)?", re.MULTILINE)


@dataclasses.dataclass
class Block:
    page: Path
    line: int
    language: str
    mark: str
    code: str
    output: str | None

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def blocks_of(page):
    text = page.read_text()
    return [Block(page, text.count("\n", 0, each.start()) + 2, *each.groups()) for each in FENCE.finditer(text)]


BLOCKS = [each for page in PAGES for each in blocks_of(page)]
QUOTATIONS = [each for each in BLOCKS if each.mark.startswith("from ")]
PYTHON = [each for each in BLOCKS if each.language == "python" and not each.mark]
CPP = [each for each in BLOCKS if each.language == "cpp" and not each.mark]
PROGRAMS = [each for each in CPP if "int main(" in each.code]
FRAGMENTS = [each for each in CPP if each not in PROGRAMS]


@pytest.fixture
def run(tmp_path):
    """Runs a command for a block, or for none, in a new folder."""
    shutil.copytree(Path(__file__).parent / "manual", tmp_path, dirs_exist_ok=True)
    environment = os.environ | mpi_settings()
    environment |= {"LOCKSTEP_DEVICE": "cpu", "PYTHONPATH": str(Path(lockstep.__file__).parents[1].absolute())}

    def run(block, *command):
        if block and block.page.name == "mpi.md" and not importlib.util.find_spec("lockstep._mpi"):
            pytest.skip("Lockstep has no MPI")
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{block}\n{done.stdout}{done.stderr}"
        if block and block.output is not None:
            assert done.stdout == block.output, str(block)

    return run


def test_no_block_escapes():
    assert sum(page.read_text().count("```") for page in PAGES) == sum(2 + 2 * bool(each.output) for each in BLOCKS)
    others = [each for each in BLOCKS if each not in [*QUOTATIONS, *PYTHON, *CPP]]
    plain = {"sh", "console", "text", "json", "cmake", "mermaid"}
    assert not [str(each) for each in others if each.language not in plain or each.mark or each.output]


@pytest.mark.parametrize("block", PYTHON, ids=str)
def test_python_runs(block, run, tmp_path):
    # The blank lines keep the page's line numbers.
    (tmp_path / "script.py").write_text("import lockstep as cp" + "\n" * (block.line - 1) + block.code)
    run(block, sys.executable, "script.py")


@pytest.mark.parametrize("block", PROGRAMS, ids=str)
def test_a_whole_program_runs(block, run, tmp_path):
    (tmp_path / "program.cpp").write_text(f'#line {block.line} "{block.page}"\n{block.code}')
    run(block, COMMAND, "run", "program.cpp")


def test_the_fragments_of_cpp_run(run, tmp_path):
    """They share one program, since each compile of the headers takes seconds."""
    headers = ["iostream", "lockstep/array.hpp", "lockstep/io.hpp", "lockstep/kernel.hpp"]
    headers += [header for each in FRAGMENTS for header in re.findall(r"#include <(.*)>", each.code)]
    source = "".join(f"#include <{header}>\n" for header in headers) + "namespace ls = lockstep;\n"
    for number, each in enumerate(FRAGMENTS):
        code = re.sub(r"#include .*", "", each.code)
        outside = re.match(r"(\n|using .*\n|LS_FN .*\n(.*\n)*?}\n)*", code).end()
        source += f'namespace block_{number} {{\n#line {each.line} "{each.page}"\n'
        source += f"{code[:outside]}void run() {{ {code[outside:]}}}}}\n"
    functions = ", ".join(f"block_{number}::run" for number in range(len(FRAGMENTS)))
    source += f"int main(int, char** argv) {{ void (*all[])() = {{{functions}}}; all[std::stoi(argv[1])](); }}\n"
    (tmp_path / "fragments.cpp").write_text(source)
    run(None, COMMAND, "build", "fragments.cpp", "--target", "cpu", "--cxx-flag=-O0")
    for number, each in enumerate(FRAGMENTS):
        run(each, "./fragments", str(number))


@pytest.mark.parametrize("block", QUOTATIONS, ids=str)
def test_a_quotation_is_in_its_file(block):
    def unindented(text):
        return "\n" + re.sub(r"^ +", "", text, flags=re.MULTILINE)

    rest = unindented((ROOT / block.mark.removeprefix("from ")).read_text())
    for part in unindented(block.code).split("// ...\n"):
        part = "\n" + part.strip("\n") + "\n"
        assert part in rest
        rest = rest[rest.index(part) + len(part) - 1 :]


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    prose = re.sub(r"`.*?`", "", FENCE.sub("", page.read_text()))
    return [each for each in re.findall(r'(?:\]\(|src=")([^)"]+)', prose) if "://" not in each]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def leads_somewhere(link):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        return target.exists() and (not anchor or anchor in anchors_of(target))

    assert not [link for link in links_of(page) if not leads_somewhere(link)]


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES[2:]} - set(links_of(PAGES[0])) == set()


def test_the_messages_in_the_list_of_errors_are_real():
    files = [each for folder in ("src", "cli", "include") for each in (ROOT / folder).rglob("*.[ch]pp")]
    files += [*(ROOT / "python").rglob("*.py"), *(ROOT / "python").rglob("*.[ch]pp")]
    source = re.sub(r'"\s+"', "", "".join(each.read_text() for each in files))  # joins a literal's lines
    table = (ROOT / "docs/errors.md").read_text().partition("## Messages")[2]
    messages = re.findall(r"`(.*?)`", "".join(re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)))
    assert messages
    assert not [each for each in messages if not re.search(".+".join(map(re.escape, each.split("…"))), source)]


def test_the_reference_is_up_to_date():
    written = subprocess.check_output([sys.executable, ROOT / "tools/reference.py", COMMAND], text=True)
    assert (ROOT / "docs/reference.md").read_text() == written, "run `make reference`"


def test_the_settings_are_the_variables_that_are_read():
    table = (ROOT / "docs/runtime.md").read_text().partition("## Settings")[2]
    described = re.findall(r"LOCKSTEP_\w+", "".join(re.findall(r"^\| (.*?) \|", table, re.MULTILINE)))
    indexed = re.findall(r"LOCKSTEP_\w+", (ROOT / "docs/reference.md").read_text().partition("## Environment")[2])
    assert sorted(described) == sorted(indexed)
