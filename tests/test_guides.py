"""The guides' commands run, and print what the guides show."""

import re
import shlex
import subprocess
import sys

import pytest
from support import ROOT

from oc.cli import app
from oc.commands.main import run


def steps(page):
    """Each command, with the stretches of its output that stand between the lines of dots."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, output = step.partition("\n")
            yield shlex.split(command), re.split(r"^\.\.\.$", output, flags=re.MULTILINE)


def without_decimals(text):
    """Measured values move a little with the release of espeak-ng. Words and counts may not."""
    return " ".join(re.sub(r"[-+]?\d+\.\d+", "#", text).split())


@pytest.mark.parametrize(
    ("page", "result"),
    [("guide-patient.md", "pt6/reports/track-PT6.html"), ("guide-paper.md", "*/tables.xlsx")],
)
def test_a_guide_gives_what_it_shows(page, result, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for (program, *words), shown in steps(page):
        if program == "cd":
            monkeypatch.chdir(*words)
        elif program == "python":
            subprocess.run([sys.executable, *words], check=True)
        else:
            with pytest.raises(SystemExit) as stopped:
                run(app, words)
            printed, errors = capsys.readouterr()
            assert stopped.value.code == 0, (words, errors)
            for stretch in shown:
                assert without_decimals(stretch) in without_decimals(printed + errors), printed
    assert list(tmp_path.glob(result))
