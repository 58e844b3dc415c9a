"""What the HTML pages share: each is one file that works offline, in which text stays text."""

import base64
import functools
import hashlib
import re
from collections.abc import Sequence

import jinja2
import markupsafe
import msgspec

from paddle_matrix import resources
from paddle_matrix.text import plural

_FOLDER = resources.TEMPLATES / "report"


def render(
    template: str, *, scripts: Sequence[str] = (), data: object = None, **names: object
) -> str:
    """The template extends report/page.html, and its scripts find `data` in a constant."""
    script = "\n".join((_FOLDER / name).read_text("utf-8") for name in scripts)
    return (
        _templates()
        .get_template(template)
        .render(
            style=(_FOLDER / "grid.css").read_text("utf-8"),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            # With no "<", nothing in the data can end its element.
            data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
            **names,
        )
    )


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources.TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(prose=_prose, plural=plural)
    return environment


def _prose(text: str) -> markupsafe.Markup:
    """Backticks mark code. Paddle's messages double them."""
    parts = enumerate(re.split(r"`+([^`]+)`+", text))
    code = markupsafe.Markup("<code>{}</code>")
    return markupsafe.Markup().join(code.format(part) if at % 2 else part for at, part in parts)
