"""A Sphinx extension that makes a site of pages which are written to be read as plain Markdown."""

import re
import shutil
from pathlib import Path
from typing import Any, ClassVar

import numpy.typing as npt
from docutils import nodes
from latex2mathml.converter import convert
from pygments import token
from pygments.lexer import RegexLexer, bygroups
from sphinx.application import Sphinx
from sphinx.util.typing import stringify_annotation
from sphinx.writers.html5 import HTML5Translator


class MlirLexer(RegexLexer):
    tokens: ClassVar[dict[str, Any]] = {
        "root": [
            (r"//.*", token.Comment),
            (r'"[^"]*"', token.String),
            (r"[%^][\w#]+", token.Name.Variable),
            (r"[#!@][\w.]+", token.Name.Decorator),
            (r"[a-z]+\.\w+|return\b", token.Keyword),
            (r"\w+|\W", token.Text),
        ]
    }


class ConsoleLexer(RegexLexer):
    """Pygments' own would take the % and # that start lines of MLIR for prompts."""

    tokens: ClassVar[dict[str, Any]] = {
        "root": [
            (r"(\$ )((?:.*\\\n)*.*\n)", bygroups(token.Generic.Prompt, token.Generic.Strong)),
            (r".*\n", token.Generic.Output),
        ]
    }


def write_menu(contents: str) -> str:
    """A hidden table of contents for each section of docs/README.md, with the pages it lists."""
    menu = "\n```{toctree}\n:hidden:\nContents <docs/README>\n```\n"
    for section in contents.split("\n## ")[1:]:
        links = re.findall(r"^- \[(.*?)\]\((.*?)\.md\)", section, re.MULTILINE)
        entries = "".join(f"{title} <docs/{page}>\n" for title, page in links)
        menu += f"\n```{{toctree}}\n:hidden:\n:caption: {section.splitlines()[0]}\n{entries}```\n"
    return menu


def prepare_page(app: Sphinx, name: str, source: list[str]) -> None:
    if name == app.config.root_doc:
        source[0] += write_menu((app.srcdir / "docs" / "README.md").read_text())
    # Plain Markdown hides a comment, so that is where a page keeps its directives.
    source[0] = re.sub(
        r"<!-- sphinx\n(.*?)-->", r"```{eval-rst}\n\1```", source[0], flags=re.DOTALL
    )


def shorten_types(
    app: Sphinx, kind: str, name: str, member: object, options: object, *parts: str | None
) -> tuple[str | None, ...]:
    """Puts back the names of NumPy's type aliases, which autodoc writes out in full."""
    aliases = {
        stringify_annotation(getattr(npt, n), "smart"): n for n in ("ArrayLike", "DTypeLike")
    }
    for long, short in aliases.items():
        parts = tuple(part and part.replace(long, short) for part in parts)
    return parts


def write_mathml(writer: HTML5Translator, node: nodes.Element) -> None:
    """Browsers draw MathML themselves, so the site needs no script from the network."""
    is_block = isinstance(node, nodes.math_block)
    writer.body.append(convert(node.astext(), display="block" if is_block else "inline"))
    raise nodes.SkipNode


def add_index_page(app: Sphinx, error: Exception | None) -> None:
    if not error:
        shutil.copy(Path(app.outdir, f"{app.config.root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app: Sphinx) -> None:
    app.add_lexer("mlir", MlirLexer)
    app.add_lexer("console", ConsoleLexer)
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
    app.connect("source-read", prepare_page)
    app.connect("autodoc-process-signature", shorten_types)
    app.connect("build-finished", add_index_page)
