"""The manual's examples print what it shows, and its links and flags exist.

A page's ``python`` and ``console`` blocks run in order, in one empty folder. What a ``python``
block prints follows it in an ``output`` block. In a ``console`` block, each line that starts with
``$`` is a command, and its output follows. ``py`` and ``sh`` blocks are not run.

``python -m tests.test_docs [PAGE ...]`` rewrites the outputs. Then reread the prose around them.
"""

import os
import re
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import typer

from lfc_jax.cli.app import app
from tests.printed import assert_prints, output_of

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```.*?^```\n", re.DOTALL | re.MULTILINE)
EXAMPLE = re.compile(
    r"^```(?P<kind>python|console)\n(?P<code>.*?)^```\n(?:\n```output\n(?P<output>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
# Training amplifies the rounding of another processor.
TOLERANCE = dict.fromkeys(["comparing", "extending", "joint", "networks", "training"], 0.03)


def read(page):
    return page.read_text("utf-8")


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def transcript(block):
    """The block's commands, each followed by what it prints now."""
    start = 'set -o pipefail; lfc() { "$PYTHON" -m lfc_jax "$@"; }; '
    environment = os.environ | {"PYTHON": sys.executable, "PYTHONPATH": str(ROOT)}
    text = ""
    for command in re.findall(r"^\$ (.*)", block, re.MULTILINE):
        done = subprocess.run(
            ["bash", "-c", start + command],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}"
        text += f"$ {command}\n{done.stdout}"
    return text


def outputs(text, name):
    """What each example prints. They make one program, whose line numbers are the page's."""
    program = ""
    for example in EXAMPLE.finditer(text):
        program += "\n" * (text.count("\n", 0, example.start("code")) - program.count("\n"))
        if example["kind"] == "console":
            program += "from tests.test_docs import transcript\n"
            program += f"print(transcript({example['code']!r}), end='')\n"
        else:
            program += example["code"]
        program += "print(end='\\f')\n"
    with TemporaryDirectory() as folder, chdir(folder):
        printed = output_of(program, name)
    return re.sub(r" +$", "", printed, flags=re.MULTILINE).split("\f")[:-1]


def check_examples(text, name, **tolerance):
    examples = list(EXAMPLE.finditer(text))
    assert text.count("```output") == sum(example["output"] is not None for example in examples)
    for example, printed in zip(examples, outputs(text, name), strict=True):
        shown = example["code"] if example["kind"] == "console" else example["output"] or ""
        assert_prints(printed, shown, **tolerance)


def rewritten(text, name):
    """The page with the outputs that its examples give now."""
    printed = iter(outputs(text, name))

    def renew(example):
        output = next(printed)
        if example["kind"] == "console":
            return f"```console\n{output}```\n"
        return f"```python\n{example['code']}```\n" + f"\n```output\n{output}```\n" * bool(output)

    return EXAMPLE.sub(renew, text)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each file that the page links to, with the anchor or an empty string."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCED.sub("", read(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


@each([page for page in PAGES if EXAMPLE.search(read(page))])
def test_the_examples_print_what_the_page_shows(page):
    check_examples(read(page), str(page), tolerance=TOLERANCE.get(page.stem, 2e-3))


@pytest.mark.parametrize(
    "stale",
    [
        "```python\nprint(0.5)\n```\n",
        "```python\nprint(0.5)\n```\n\n```output\n0.9\n```\n",
        "```python\nx = 1\n```\n\n```output\n1\n```\n",
        "```console\n$ echo cat\ndog\n```\n",
    ],
)
def test_a_stale_output_fails_until_it_is_rewritten(stale):
    with pytest.raises(AssertionError):
        check_examples(stale, "page")
    check_examples(rewritten(stale, "page"), "page")


@each(PAGES)
def test_the_links_resolve(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(PAGES[0])}


def test_the_pages_that_the_code_cites_exist():
    for source in [*ROOT.glob("lfc_jax/**/*.py"), *ROOT.glob("experiments/**/*.py")]:
        for cited in re.findall(r"docs/[\w-]+\.md", read(source)):
            assert (ROOT / cited).exists(), f"{source} cites {cited}"


@each(PAGES)
def test_the_flags_exist(page):
    own = {
        name: {"--help", *(flag for p in command.params for flag in p.opts + p.secondary_opts)}
        for name, command in typer.main.get_command(app).commands.items()
    }
    for command, rest in re.findall(r"(?<![\w-])lfc ([a-z]+)([^`|#\n]*)", read(page)):
        assert set(FLAG.findall(rest)) <= own[command], f"lfc {command}{rest}"
    known = set().union(*own.values())
    if "experiments" in read(page):
        known |= set(FLAG.findall("".join(map(read, ROOT.glob("experiments/**/*.py")))))
    assert set(FLAG.findall(read(page))) <= known


if __name__ == "__main__":
    for path in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        if (new := rewritten(read(path), str(path))) != read(path):
            path.write_text(new, "utf-8")
            print(f"Rewrote {path.name}")
