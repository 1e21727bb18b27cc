"""The self-contained web page."""

import base64
from collections.abc import Sequence
from pathlib import Path

import jinja2

from noisygraph.experiments.reports.charts import Gallery
from noisygraph.experiments.reports.drawing import Picture


def render_page(drawn: Sequence[tuple[Gallery, list[Picture]]], **content: object) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    templates.filters["base64"] = lambda picture: base64.b64encode(picture).decode()
    return templates.get_template("page.html.jinja").render(galleries=drawn, **content)
