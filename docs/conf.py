"""The manual: sphinx-build -W docs build/manual"""

import arrowts

project, release = "arrowts", arrowts.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "literal"
autodoc_typehints = "none"
autodoc_default_options = {"members": True}
napoleon_use_ivar = True
html_theme, html_title = "furo", "arrowts"
html_show_copyright = html_show_sourcelink = html_copy_source = False


def commands() -> str:
    """Return every command's own help."""
    from typer.testing import CliRunner

    from arrowts.cli import app

    names = [command.name or command.callback.__name__ for command in app.registered_commands]
    helps = (CliRunner().invoke(app, [name, "--help"], prog_name="arrowts").stdout for name in names)
    return "".join(f"### `{name}`\n\n```text\n{text}```\n\n" for name, text in zip(names, helps, strict=True))


def generated(app, page, source):
    """Fill in what comes from the code. GitHub shows the pages without it."""
    if page == "command-line":
        source[0] = source[0].replace("<!-- options -->", commands())


def is_skipped(app, what, name, member, skip, options):
    """Leave out the methods that scikit-learn adds to every estimator."""
    return True if name.endswith("_request") else None


def setup(app):
    app.connect("autodoc-skip-member", is_skipped)
    app.connect("source-read", generated)
