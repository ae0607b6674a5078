import numpy as np
import pandas as pd
import pingouin
import pytest
import statsmodels.formula.api as smf
from planted import SPEAKERS, quick_run
from scipy import stats
from statsmodels.stats.anova import anova_lm
from support import write_text

import ocdata
import ocmodels
from benchmarks.claims import ratings as claims
from ocmodels.evaluation.reliability import Ratings, repeat_icc

# Shrout and Fleiss (1979), table 2: six targets, four judges.
TABLE_2 = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]


def long_table(values):
    wide = pd.DataFrame(values).rename_axis(index="speaker", columns="listener")
    return wide.stack().dropna().rename("value").reset_index()


def panel(speakers, listeners, seed=0):
    random = np.random.default_rng(seed)
    shapes = (speakers, 1), listeners, (speakers, listeners)
    return sum(random.normal(0, sd, shape) for sd, shape in zip((2, 1, 1), shapes, strict=True))


def reference(table, kind, targets="speaker", raters="listener"):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(pingouin.options, "round.column.CI95", None)
        row = pingouin.intraclass_corr(table, targets, raters, "value").set_index("Type").loc[kind]
    return pytest.approx([row["ICC"], *row["CI95"]], abs=1e-6)


def ends(estimate):
    return [estimate.value, estimate.low, estimate.high]


def ingest_wide(study, tmp_path, values):
    speakers = [f"PT{number}" for number in range(len(values))]
    header = ",".join(f"J{number + 1}" for number in range(len(values[0])))
    rows = (",".join([s, *map(str, row)]) for s, row in zip(speakers, values, strict=True))
    ocdata.ingest_files(
        study,
        speakers=write_text(tmp_path / "speakers.csv", "speaker", *speakers),
        ratings=write_text(tmp_path / "sheet.csv", f"speaker,{header}", *rows),
        fixed={"scale": "ease"},
    )


def test_shrout_and_fleiss_example(study, tmp_path, oc):
    ingest_wide(study, tmp_path, TABLE_2)
    (found,) = oc("ratings", "--json").json
    assert (found["scale"], found["listeners"], found["targets"]) == ("ease", 4, 6)
    assert [round(found[key]["value"], 2) for key in ("icc_single", "icc_average")] == [0.29, 0.62]
    assert [*found["icc_single"].values()] == reference(long_table(TABLE_2), "ICC(A,1)")
    assert [*found["icc_average"].values()] == reference(long_table(TABLE_2), "ICC(A,k)")
    assert found["listeners_needed"]["value"] == 23  # 9 * (1 - 0.2898) / 0.2898 = 22.06
    first, others = np.array(TABLE_2)[:, 0], np.array(TABLE_2)[:, 1:].mean(axis=1)
    listener = found["by_listener"][0]
    interval = stats.ttest_rel(first, others).confidence_interval()
    assert [*listener["bias"].values()] == pytest.approx([np.mean(first - others), *interval])
    r = stats.pearsonr(first, others)
    assert [*listener["r_with_others"].values()] == pytest.approx([r[0], *r.confidence_interval()])
    assert "0.29 (0.02 to 0.76)" in oc("ratings").out


@pytest.mark.parametrize(("speakers", "listeners"), [(5, 2), (40, 7)])
def test_complete_designs_equal_pingouin(speakers, listeners):
    table = long_table(panel(speakers, listeners))
    ratings = Ratings(table, ["speaker"])
    assert ends(ratings.icc_single()) == reference(table, "ICC(A,1)")
    assert ends(repeat_icc(table.assign(item=table["speaker"]))) == reference(table, "ICC(1,1)")
    consistency = reference(table, "ICC(C,k)").expected
    found = ends(ratings.mean_reliability(["speaker"]))
    assert found[0] == pytest.approx(consistency[0])
    assert found == pytest.approx(np.clip(consistency, 0, 1), abs=0.02)  # from random draws


def test_an_incomplete_design_has_the_mean_squares_of_statsmodels():
    values = panel(20, 5)
    values[np.random.default_rng(1).random(values.shape) < 0.3] = np.nan
    table = long_table(values)
    anova = anova_lm(smf.ols("value ~ C(speaker) + C(listener)", table).fit(), typ=2)
    targets, listeners, error = anova["sum_sq"] / anova["df"]
    true = (targets - error) * 19 / (len(table) - 5)
    bias = (listeners - error) * 4 / (len(table) - 20)
    icc = Ratings(table, ["speaker"]).icc_single()
    assert icc.value == pytest.approx(true / (true + bias + error))
    assert icc.low < 4 / 6 < icc.high


def test_more_recordings_of_the_same_speakers_do_not_narrow_the_interval():
    table = long_table(panel(8, 6))
    copies = pd.concat([table.assign(recording=number) for number in range(50)])
    once = Ratings(table, ["speaker"]).generalised_icc
    often = Ratings(copies, ["speaker", "recording"]).icc_single()
    assert [often.low, often.high] == pytest.approx([once.low, once.high], abs=0.05)
    targets = copies.assign(target=copies["speaker"] * 50 + copies["recording"])
    assert often.value == pytest.approx(reference(targets, "ICC(A,1)", "target").expected[0])


@pytest.mark.parametrize(
    ("values", "sentence"),
    [
        ([[1], [2], [3]], "takes two of them"),
        ([[1, 2], [3, 3]], "3 speakers or more"),
        ([[2, 2], [2, 2], [2, 2]], "the same rating"),
        ([[2, 3], [2, 3], [2, 3]], "the same rating"),
        ([[1, ""], [2, ""], ["", 3], ["", 5]], "too little of the same speech"),
        ([[1, 5], [5, 1], [3, 3], [2, 4]], "no more than chance"),
        ([[1, 1], [2, 2], [5, 5]], "would take 1 listener"),
    ],
)
def test_degenerate_ratings_get_a_sentence(study, tmp_path, oc, values, sentence):
    ingest_wide(study, tmp_path, values)
    result = oc("ratings")
    assert result.status == 0
    assert sentence in " ".join(result.out.split())
    assert "nan" not in result.out


def test_a_run_on_a_rated_scale_stores_its_ceiling(own, tmp_path, oc):
    random = np.random.default_rng(0)
    truth = own.recordings().groupby("speaker")["rating"].first()
    values = 20 + 3 * truth.to_numpy()[:, None] + random.normal(0, 5, (SPEAKERS, 3)) + [0, 8, -4]
    sheet = pd.DataFrame(values.round(1), truth.index, ["Anna", "Bram", "Cas"])
    sheet.to_csv(tmp_path / "panel.csv")
    ocdata.ingest_files(own, ratings=tmp_path / "panel.csv", fixed={"scale": "severity"})
    dataset = ocdata.create_dataset(own, "v2")
    run = quick_run(dataset, "severity", "ltas")
    assert (run.spec.target.column, run.spec.target.scale) == ("rated_severity", (0, 100))
    alpha = pingouin.cronbach_alpha(sheet[truth > 0])[0]  # the headline is among patients
    assert run.result.ceiling.speaker.value == pytest.approx(alpha**0.5)
    ocdata.remove(own, "scale", "severity")
    stored = ocmodels.open_run(own, run.name).result
    assert f"reliability sets is r {run.result.ceiling.speaker}" in " ".join(stored.verdict)
    card = ocmodels.write_card(dataset).read_text(encoding="utf-8")
    assert f"{ocmodels.listener_agreement(dataset)[0].icc_average}" in card
    assert "Anna" not in card


@pytest.mark.parametrize("simulation", claims.SIMULATIONS[2:], ids=lambda s: s.situation)
def test_claims_in_a_few_simulated_studies(simulation):
    for claim, (made, studies) in simulation.count(15, range(15)).items():
        assert simulation.claims[claim].is_met(made, studies, 15), claim
