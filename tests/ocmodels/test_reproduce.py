import pytest

import ocdata
import ocmodels
from ocmodels.papers.outputs import as_latex
from ocmodels.reports.tables import Table


def test_monen_uses_exactly_the_thesis_pairs(demo):
    study = ocdata.open_study(demo[0])
    made = ocmodels.reproduce_paper("monen2022", study.dataset("v2"), only=["ltas/svm"])
    detection, severity = (
        [row[0] for row in made.tables[f"{task}-folds"].rows] for task in ("detection", "severity")
    )
    assert detection[:5] == ["HC1 PT5", "HC2 PT6", "HC3 PT1", "HC4 PT3", "HC5 PT2"]
    assert sorted(detection) == [f"HC{c} PT{p}" for c in range(1, 6) for p in (1, 2, 3, 5, 6)]
    assert severity == ["PT1 PT5", "PT2 PT3", "PT4 PT6"]
    run = ocmodels.open_run(study, made.runs["detection/ltas/svm"])
    assert {len(fold.train) for fold in run.folds} == {8}
    assert "synthetic" in made.label
    names = {path.name for path in made.files}
    assert {
        "shi-correlation.csv",
        "detection-metrics.tex",
        "detection-roc.png",
        "severity-roc.pdf",
    } <= names


def test_a_cell_that_cannot_run_says_why_and_quick_is_labelled(planted, oc):
    words = ["reproduce", "monen2022", "--dataset", "v1", "--only", "ltas/lr", "--quick", "--json"]
    result = oc(*words, study=planted.study.root)
    assert "Nobody in v1 has a known severity" in result.json["missing"]["severity/ltas/lr"]
    assert len(result.json["tables"]["detection-folds"]["rows"]) == 2
    assert "QUICK" in result.json["label"]
    assert oc(*words[:4], "--only", "nothing", study=planted.study.root).status == 2


def test_halpern_has_its_tables_and_analyses(planted):
    made = ocmodels.reproduce_paper("halpern2020", planted, only=["ltas", "ppg/gmm"])
    rows = {row[0]: row[1:] for row in made.tables["results"].rows}
    assert (
        min(map(float, rows["ltas lasso"][:2])) > 80 > 10 > max(map(float, rows["ltas lasso"][2:4]))
    )
    assert rows["ltas lasso"][4].startswith("alpha") and rows["ppg gmm"][4].startswith("m ")
    assert {"ltas-lasso-weights.png", "ppg-gmm-differences.png"} <= {
        path.name for path in made.files
    }
    assert made.missing == {}


def test_kim_has_its_tables(planted):
    made = ocmodels.reproduce_paper(
        "kim2024",
        planted,
        only=["cancer/svm", "cancer+benign/svm", "paralysis/svm"],
        subgroups="sex",
    )
    assert list(made.missing) == ["paralysis/mfcc/svm"]
    assert float(made.tables["results"].rows[0][2].split()[0]) > 0.7
    distances = {row[0]: float(row[2]) for row in made.tables["distances"].rows}
    assert distances["cancer - benign"] < distances["healthy - cancer"]
    assert made.tables["participants"].rows[0] == ["speakers", "10", "5", "5", ""]
    assert made.tables["subgroups"].rows[0][:4] == ["cancer", "healthy", "F", 5]
    assert float(made.tables["cancer"].rows[0][4].split()[0]) > 0.8


@pytest.mark.parametrize(
    ("cell", "text"), [("a_b & 5%", r"a\_b \& 5\%"), (r"\input{x}", r"\textbackslash{}input\{x\}")]
)
def test_users_text_stays_text_in_latex(cell, text):
    assert text in as_latex(Table("title", ["name"], [[cell]]))
