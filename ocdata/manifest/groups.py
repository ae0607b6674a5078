"""Groups that count as patients, although their names may mean control."""

from collections.abc import Iterable

from ocdata.core.errors import Problem
from ocdata.storage.control_groups import resembles_control
from ocdata.storage.root import SETTINGS_FILE
from ocdata.storage.settings import Settings
from ocdata.tables.text import keyword

REMEDY = "Add it to control_groups in oc.toml if it is healthy speakers, or else to patient_groups."


def possible_controls(groups: Iterable[str], settings: Settings) -> set[str]:
    names = set(groups)
    controls = set(filter(settings.is_control, names))
    patients = set(map(keyword, settings.patient_groups))
    return {
        group
        for group in names - controls
        if keyword(group) not in patients
        and resembles_control(group, beside_controls=bool(controls))
    }


def undecided_groups(groups: Iterable[str], settings: Settings) -> list[Problem]:
    """What must be settled before labels are frozen. The user's own list settles every group."""
    if settings.has_own_control_groups:
        return []
    return [
        Problem(SETTINGS_FILE, f'group "{group}" may mean control. {REMEDY}', code="group-spelling")
        for group in sorted(possible_controls(groups, settings))
    ]
