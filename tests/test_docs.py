import re
import shlex
import subprocess
import sys
import tomllib

import pytest
from planted import quick_run
from support import ROOT, voice

import ocdata
import ocdata.core.extras
from oc.cli import app
from oc.commands.main import run
from ocdata.storage.settings import parse_settings
from ocmodels.estimators.models import MODELS


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL
    )


def test_the_tutorial_and_the_python_page_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks("tutorial.md", "sh")).splitlines():
        program, *words = shlex.split(line, comments=True)
        # Each command gets only the extra that its comment names.
        installed = ocdata.core.extras.MODULES.get(line.partition("# ")[2], ())
        monkeypatch.setattr(ocdata.core.extras, "find_spec", installed.__contains__)
        if program == "cd":
            monkeypatch.chdir(*words)
        elif program == "python":
            subprocess.run([sys.executable, *words], check=True)
        else:
            with pytest.raises(SystemExit) as stopped:
                run(app, words)
            assert stopped.value.code == 0, (line, capsys.readouterr().err)
    assert len(list(tmp_path.glob("my-study/reports/v2-severity-*/report.html"))) == 1

    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert names["ltas"].shape == (153, 514)
    assert (tmp_path / "report.html").exists()


def test_the_example_model_works(planted):
    exec(blocks("architecture.md", "python")[0], {})
    try:
        assert quick_run(planted, model="lda").headline.value > 0.9
    finally:
        del MODELS["lda"]


def test_the_example_extractor_and_settings_work():
    names = {}
    exec(blocks("architecture.md", "python")[1], names)
    assert 1 < names["CREST"].compute(voice(1)).values.item() < 5
    settings = parse_settings(
        tomllib.loads(blocks("questionnaires.md", "toml")[0] + blocks("features.md", "toml")[0]),
        "docs",
    )
    assert settings.form().items == ("Q1", "Q3", "Q2", "Q4")
    assert ocdata.derive_feature("x", settings.features["spoken-mfcc"]).width == 39


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w/.-]+)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(
                r"^#+ (.*)", (page.parent / target).read_text("utf-8"), re.MULTILINE
            )
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
