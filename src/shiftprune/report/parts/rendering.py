"""From sections of blocks to one HTML page."""

import base64
from importlib import resources

import jinja2

from shiftprune.report.parts.blocks import Block
from shiftprune.report.parts.canvas import DOTS_PER_INCH

_CSS_PIXELS_PER_INCH = 96


def render(
    title: str, sections: dict[str, list[Block]], byline: str = "", *, cites_paper: bool = False
) -> str:
    """A page with a section for each heading. `byline` stands under the title, and names the run and date."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["base64"] = lambda png: base64.b64encode(png).decode()
    environment.filters["width"] = _shown_width
    template = resources.files("shiftprune.report.parts").joinpath("page.html").read_text("utf-8")
    return environment.from_string(template).render(
        title=title, sections=sections, byline=byline, cites_paper=cites_paper
    )


def _shown_width(png: bytes) -> int:
    pixels = int.from_bytes(png[16:20])  # the first field of the PNG header
    return pixels * _CSS_PIXELS_PER_INCH // DOTS_PER_INCH
