import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocdata.manifest.visit_order import UnknownVisitOrder, order_visits
from ocdata.storage.settings import Settings

IN_ORDER = """
pre | post
voor | na
Pre-op | Post-op | follow-up
preoperatief | postoperatief | 6 maanden | 1 jaar
voormeting | tussenmeting | nameting | follow up
before surgery | after surgery
pretreatment | mid-treatment | end of treatment | 3 months
baseline | 3 months | 12 months
screening | baseline | day 10 | week 6 | 3 maanden | half jaar | 1 jaar | 18m | two years | final
nulmeting | zes weken | drie maanden | een jaar | anderhalf jaar
pre | post | 3 months | 1,5 jaar
pre | 6 weeks post | 3 months post-op | 1 year follow-up
4 weeks before | 1 week before | 2 weeks after
day -7 | day 0 | day 7
T0 | T1 | T2 | T10
T0 | 6w | M3 | 1y
1 | 2 | 10
V1 | visit 2 | 3rd visit
baseline | visit 2 | visit 10
first | second | third | fourth
eerste meting | tweede meting | derde meting
baseline | follow-up | follow-up 2
pre | post1 | post2 | FU1 | FU2
baseline_arm_1 | month_3_arm_1 | month_12_arm_1
ses-pre | ses-post
test | retest
wave 2 | wave 11
1 year | 1 year 6 months | 2 years
15-12-2020 | 2021-03-15 | 02-04-2021 | 3 mei 2021
12/15/2020 | 04/02/2021 | 05/01/2021
03-04-2020 | 02-01-2021
15122020 | 02042021
20201215 | 20210402
dec 2020 | maart 2021 | 2021-04 | 01-2022
"""
OPEN = """
clinic | home
A | B
post-op | pre-RT
12 months | 1 jaar
post | week 2
follow-up | 6 months
T-1 | T0
03-04-2021 | 04-03-2021
15-03 | 02-04
151220 | 020421
januari | maart
pre | 2021-03-15
1 | pre
6 months | 2 weeks after recurrence
"""


@pytest.mark.parametrize("line", IN_ORDER.strip().splitlines())
def test_ordinary_names_are_in_the_order_of_time(line):
    names = line.split(" | ")
    for given_as in (sorted(names), names[::-1]):
        assert order_visits(dict.fromkeys(given_as), Settings()) == names


@pytest.mark.parametrize("line", OPEN.strip().splitlines())
def test_an_open_order_is_asked_for_and_can_be_given(line):
    names = line.split(" | ")
    with pytest.raises(UnknownVisitOrder, match="visit_order"):
        order_visits(dict.fromkeys(names), Settings())
    for order in (names, names[::-1]):
        assert order_visits(dict.fromkeys(names), Settings(visit_order=order)) == order


def test_dates_come_before_the_setting_and_the_setting_before_names():
    settings = Settings(visit_order=["POST", "pre"])
    assert order_visits({"pre": None, "post": None}, settings) == ["post", "pre"]
    assert order_visits({"post": "2021-05-01", "pre": "2021-01-01"}, settings) == ["pre", "post"]


def test_a_visit_without_a_date_is_placed_by_its_name_unless_the_dates_contradict_it():
    assert order_visits({"3": "2021-05-01", "2": None, "1": "2021-01-01"}, Settings()) == [*"123"]
    with pytest.raises(UnknownVisitOrder):
        order_visits({"3": "2020-05-01", "2": None, "1": "2021-01-01"}, Settings())


WORDS = ["pre", "post", "3", "12", "months", "week", "T", "-", " ", "op", "2021", "mei", "²", "."]


@given(st.lists(st.lists(st.sampled_from(WORDS), min_size=1).map("".join), unique=True, max_size=4))
def test_the_order_given_does_not_matter(names):
    def outcome(visits):
        try:
            return order_visits(dict.fromkeys(visits), Settings())
        except UnknownVisitOrder:
            return None

    assert outcome(names) == outcome(names[::-1])
