import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocdata.core.errors import OcError
from ocdata.storage.aliases import ALIASES, PREFIXES, AliasKey
from ocdata.tables.codes import is_ordinary_code

ORDINARY = {
    "speaker": "PT3, 001, 8, HC-12, els01, s0036, voice006, 10847, id001, P1-retest, P1-b, PT 06, "
    "sub-01, FC02, NKI-04, p225, patient_7, Controle 3, Pat01, 02-014, PT1951, A, Patient B, NA",
    "stimulus": "zin1, nl0001, nl1951, a, s, S, a_n, vowel-a, Vowel A, phrase, ʃ, "
    "NorthWind, s 1, sentence_03_take2",
    "visit": "1, 1694, pre, post op, PreOp, T1, baseline, 3 months, maand 12, follow-up 2, 6wk, "
    "voor, na, 12m",
}
OTHERS = {
    "speaker": "Jansen, jansen01, Jansen_PT3, PT3 Bos, de Vries, Kim2, Li, JB, J.B., JB1951, "
    "Jan, jan51, Müller, Øst1, Иванов, 王1, 김1, 204813, 20481337, PT204813, 12.34.567, 13-3-51, "
    "1951-3-1, Van Dag, j@x.nl, alias-001",
    "stimulus": "Surname_1951-03-13_zin1, Marloes_zin1, bos_zin1, zin1_204813, 7mrt_zin1, jansen, "
    "J_d_V_a, alias-stimulus-001",
    "visit": "2021-03-15, 15-03, 15mrt, Jansen pre, 20481337, dQw4w9WgXcQ, alias-visit-001",
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_codes_are_told_from_names_dates_and_hospital_numbers(kind):
    assert [code for code in ORDINARY[kind].split(", ") if not is_ordinary_code(code, kind)] == []
    assert [code for code in OTHERS[kind].split(", ") if is_ordinary_code(code, kind)] == []


@given(
    st.sampled_from(list(PREFIXES)),
    st.sampled_from(["", "PT", "PT3_", "zin1-"]),
    st.one_of(
        st.integers(100_000, 10**10).map(str),
        st.dates().filter(lambda day: day.year > 1000).map(str),
        st.from_regex(r"[A-Z][a-z]{2}(sen|ova|ez)", fullmatch=True),
    ),
    st.sampled_from(["", "_1", "-pre"]),
)
def test_no_code_that_holds_an_identifier_is_ordinary(kind, before, identifier, after):
    assert not is_ordinary_code(f"{before}{identifier}{after}", kind)


@given(st.lists(st.tuples(st.booleans(), st.sets(st.sampled_from("abcdefg"))), max_size=8))
def test_an_alias_stays_until_it_is_forgotten_and_is_never_given_again(steps):
    key, current, given_out = AliasKey(), {}, set()
    for forgets, codes in steps:
        if forgets:
            key.forget("speaker", codes)
            current = {code: alias for code, alias in current.items() if code not in codes}
            continue
        key.assign("speaker", codes)
        for code, alias in key.aliases("speaker", codes).items():
            assert current[code] == alias if code in current else alias not in given_out
            current[code] = alias
            given_out.add(alias)
        assert codes <= current.keys()


def test_the_order_of_aliases_is_not_that_of_the_names():
    names = [f"name {letter}" for letter in "abcdefghijklmnopqrst"]
    keys = [AliasKey(), AliasKey()]
    for key in keys:
        key.assign("speaker", names)
    assert keys[0].aliases("speaker", names) != keys[1].aliases("speaker", names)


def test_an_alias_follows_a_rename_and_is_never_two_peoples():
    key = AliasKey()
    key.assign("speaker", {"Jansen"})
    key.rename("speaker", "Jansen", "Janssen")
    for code in ("Jansen", "Janssen"):
        assert key.aliases("speaker", {code}) == {code: "alias-001"}
    both = {"Jansen", "Janssen"}
    key.assign("speaker", both)
    assert key.aliases("speaker", both) == {"Janssen": "alias-001", "Jansen": "alias-002"}


def test_an_alias_is_not_a_code_that_the_study_has():
    key, codes = AliasKey(), {"alias-001", "Jansen"}
    key.assign("speaker", codes)
    assert set(key.aliases("speaker", codes).values()) == {"alias-002", "alias-003"}


@pytest.mark.parametrize(
    "text", ["", "[]", json.dumps({kind: {"Jansen": ["x"]} for kind in PREFIXES})]
)
def test_a_damaged_key_is_refused_and_not_started_afresh(tmp_path, text):
    (tmp_path / ALIASES).write_text(text)
    with pytest.raises(OcError, match="damaged"):
        AliasKey.read(tmp_path)
