"""Made-up records, in the forms in which REDCap exports them."""

import pytest
from support import write_text

import ocdata


def ingest(study, tmp_path, *lines, **options):
    path = write_text(tmp_path / "export.csv", *lines)
    report = ocdata.ingest_files(study, speakers=path, shi=path, **options)
    manifest = study.manifest()
    visits = {
        key: {name: cell for name, cell in visit.items() if name not in ("speaker", "visit")}
        for key, visit in manifest["visits"].items()
    }
    totals = {key[:2]: row["answer"] for key, row in manifest["responses"].items()}
    return visits, totals, "\n".join(report.notices)


def test_repeats_are_visits_that_have_the_records_own_values(study, tmp_path):
    visits, totals, notices = ingest(
        study,
        tmp_path,
        "record_id,redcap_repeat_instrument,redcap_repeat_instance,group,age,intake_complete,"
        "dose,medication_complete,total,shi_complete",
        "1,,,OC,60,2,,,,",
        *(f"1,medication,{n},,,,{n}0,2,," for n in (1, 2, 3)),
        "1,shi,1,,,,,,20,2",
        "1,shi,2,,,,,,12,2",
    )
    assert visits == {("1", "1"): {"group": "OC", "age": "60"}, ("1", "2"): {"group": "OC"}}
    assert totals == {("1", "1"): "20", ("1", "2"): "12"}
    assert 'left out 3 rows of the repeating instrument "medication"' in notices


def test_events_keep_the_group_and_the_code_and_an_unopened_form_says_nothing(study, tmp_path):
    visits, totals, notices = ingest(
        study,
        tmp_path,
        "record_id,redcap_event_name,participant_id,group,intake_complete,"
        "surgery,habits___1,habits___2,total,followup_complete",
        "1,baseline_arm_1,PT1,OC,2,,1,0,9,2",
        "1,month_3_arm_1,,,,tongue,0,0,20,2",
        "1,month_6_arm_1,,,,,0,0,15,1",
        "1,month_12_arm_1,,,,,0,0,,0",
    )
    assert {visit: (v["group"], v.get("surgery")) for (_, visit), v in visits.items()} == {
        "baseline": ("OC", None),
        "month_3": ("OC", "tongue"),
        "month_6": ("OC", "tongue"),
    }
    assert visits["PT1", "baseline"]["habits_1"] == "1"
    assert totals["PT1", "month_6"] == "15"
    assert "REDCap's own fields: intake_complete, followup_complete" in notices


def test_an_export_with_labels(study, tmp_path):
    visits, totals, _ = ingest(
        study,
        tmp_path,
        "Record ID,Event Name,Repeat Instrument,Repeat Instance,Survey Identifier,Survey Timestamp,"
        "Group,Surgery (choice=Tongue),Surgery (choice=Jaw),Complete?,Survey Timestamp,Total,"
        "Complete?",
        "1,Baseline (Arm 1: Patients),,,jan@example.org,2021-03-24 10:00:00,OC,Checked,Unchecked,"
        "Complete,[not completed],,Incomplete",
        "1,Follow-up (Arm 1: Patients),,1,,,,,,,2021-06-24 10:00:00,20,Complete",
        "1,Follow-up (Arm 1: Patients),,2,,,,,,,2021-09-24 10:00:00,10,Unverified",
    )
    assert visits["1", "Baseline"] == {
        "group": "OC",
        "surgery_choice_tongue": "1",
        "surgery_choice_jaw": "0",
    }
    assert totals == {("1", "Follow-up"): "20", ("1", "Follow-up-2"): "10"}


def test_a_field_that_ends_in_complete_can_be_kept(study, tmp_path):
    lines = ["study_id,total,rt_complete,chemo_complete,form_complete", "A,3,1,yes,2"]
    visits, _, _ = ingest(study, tmp_path, *lines, keep="rt_complete")
    assert visits == {("A", "1"): {"rt_complete": "1", "chemo_complete": "yes"}}


def test_instruments_that_repeat_unequally_are_not_paired_by_number(study, tmp_path):
    header = "record_id,redcap_repeat_instrument,redcap_repeat_instance,date,total"
    sessions = [f"1,session,{n},2021-0{n}-15," for n in (1, 2, 3)]
    with pytest.raises(ocdata.Refusal, match='3 of "session", 2 of "shi"'):
        ingest(study, tmp_path, header, *sessions, "1,shi,1,,20", "1,shi,2,,10")
