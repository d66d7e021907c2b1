"""The manual's pages, and the examples in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}


def examples(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.DOTALL | re.MULTILINE
    )


def pages_with(language):
    return sorted(page for page in PAGES if examples(page, language))


def run_python(page, replacements=None, **given):
    """Runs a page's examples in order, and gives the names that they leave."""
    program = "\n".join(examples(page, "python"))
    for old, new in (replacements or {}).items():
        assert old in program
        program = program.replace(old, new)
    exec(compile(program, page, "exec"), given)
    return given
