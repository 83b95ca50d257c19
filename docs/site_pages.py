"""The pages that `make docs` adds to the manual: the README, a reference, and the linked files."""

import os
import re
from pathlib import Path
from types import ModuleType

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

import lfc_jax

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
LINK = re.compile(r"(!?)\[([^]]*)\]\((?!https?:|#)([^)#\s]+)(#[^)]*)?\)")


class FencedExamples(griffe.Extension):
    """Show a docstring's doctests as code."""

    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring:
            example = re.compile(r"^>>> .*(\n.+)*", re.MULTILINE)
            obj.docstring.value = example.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)


def on_config(config: MkDocsConfig) -> None:
    """The pages come in the README's order."""
    manual = re.findall(r"\]\(docs/([\w-]+\.md)", _readme().partition("## Manual")[2])
    reference = [{name: f"reference/{name}.md"} for name in _modules()]
    config.nav = ["index.md", {"Manual": list(dict.fromkeys(manual))}, {"Reference": reference}]


def on_files(files: Files, config: MkDocsConfig) -> None:
    pages = {"index.md": _readme()}
    for name, members in _modules().items():
        pages[f"reference/{name}.md"] = "\n\n".join([f"# {name}", *(f"::: {x}" for x in members)])
    for path, text in pages.items():
        files.append(File.generated(config, path, content=text))
    for page in [ROOT / "README.md", *DOCS.glob("*.md")]:
        for link in LINK.finditer(page.read_text("utf-8")):
            target = (page.parent / link[3]).resolve()
            if target.is_file() and files.get_file_from_path(place := _place(target)) is None:
                hidden = InclusionLevel.NOT_IN_NAV
                files.append(
                    File.generated(config, place, abs_src_path=str(target), inclusion=hidden)
                )


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Links follow their files into the site. A folder has no page, so its link becomes text."""
    place = page.file.src_uri
    source = (
        ROOT / "README.md" if place == "index.md" else Path(page.file.abs_src_path or DOCS / place)
    )

    def moved(link: re.Match[str]) -> str:
        target = (source.parent / link[3]).resolve()
        if target.is_dir() or (place.startswith("files/") and target.is_file()):
            return link[2]
        path = os.path.relpath(_place(target), Path(place).parent)
        return f"{link[1]}[{link[2]}]({path}{link[4] or ''})"

    return LINK.sub(moved, markdown)


def _readme() -> str:
    return (ROOT / "README.md").read_text("utf-8")


def _place(path: Path) -> str:
    if path == ROOT / "README.md":
        return "index.md"
    inside = path.is_relative_to(DOCS)
    return (
        path.relative_to(DOCS).as_posix()
        if inside
        else f"files/{path.relative_to(ROOT).as_posix()}"
    )


def _modules() -> dict[str, list[str]]:
    """The public modules, and the full name of each thing that they are the first to export."""
    found = {"lfc_jax": [f"lfc_jax.{name}" for name in lfc_jax.__all__]}
    for name in sorted(set(dir(lfc_jax)) - set(lfc_jax.__all__)):
        module = getattr(lfc_jax, name)
        members = (f"{_home(module, x)}.{x}" for x in module.__all__)
        listed = {x for earlier in found.values() for x in earlier}
        found[module.__name__] = [x for x in members if x not in listed]
    return found


def _home(module: ModuleType, name: str) -> str:
    """A function may have the name of its file, so it is found by where it is defined."""
    value = getattr(module, name)
    return value.__module__ if getattr(value, "__name__", "") == name else module.__name__
