"""Rendering a page that needs no other file and no network."""

import base64
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

import ocdata
from ocdata.core.arguments import StrPath
from ocdata.core.errors import UsageError
from ocmodels.reports.plotting import Picture, rendered


def write_page(template: str, out: StrPath | None, default: Path, **content: Any) -> Path:
    path = Path(out).expanduser() if out else default
    path = path / default.name if path.is_dir() else path
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path} must end in .html, so that no other file is written over.")
    pages = Environment(
        loader=PackageLoader("ocmodels.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    pages.filters["data_uri"] = _data_uri
    page = pages.get_template(template).render(version=version("oc"), **content)
    return ocdata.write_whole(path, page)


def _data_uri(picture: Picture) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(rendered(picture.figure, 'svg')).decode()}"
