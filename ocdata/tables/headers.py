"""Which of our columns a header means, in English, Dutch or German, and which identify a person."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from ocdata.tables.text import slug

# For each column, tiers of spellings without separators. A header of an earlier tier wins.
SPELLINGS = {
    "speaker": (
        "speaker",
        "speakerid speakercode spreker sprekerid sprekercode spk spkid sprecher sprecherid",
        "participant participantid participantcode subject subjectid subjectcode deelnemer "
        "deelnemercode proefpersoon ppn studyid studycode studienummer studienr studynumber "
        "studyno studiecode",
        "patientid patientcode patient",
        "recordid id code",
    ),
    "visit": (
        "visit",
        "visitid visitnumber bezoek session sessie meting meetmoment timepoint aufnahmeid",
        "redcapeventname eventname",
    ),
    "sex": ("sex", "gender geslacht geschlecht sekse mv mf"),
    "group": ("group", "groep gruppe"),
    "surgery": ("surgery", "surgerytype typeofsurgery operation operatie typeoperatie ingreep"),
    "reconstruction": ("reconstruction", "reconstructie"),
    "date": (
        "date",
        "datum visitdate dateofvisit recordingdate dateofrecording opnamedatum bezoekdatum "
        "aufnahmedatum",
    ),
    "age": ("age", "leeftijd ageyears ageinyears ageatvisit ageatrecording leeftijdjaren"),
    "birth_date": (
        "birthdate dateofbirth dob born birthday geboortedatum gebdatum gebdat geboren "
        "gebdd geburtsdatum",
    ),
    "diagnosis": ("diagnosis", "pathologien", "diagnose"),
    "site": ("site", "redcapdataaccessgroup dataaccessgroup"),
    "match_set": ("matchset",),
    "file": ("file", "filename filepath path bestand bestandsnaam audiofile", "audio wav"),
    "stimulus": ("stimulus", "stimulusid stimuli", "sentenceid zinid", "sentence zin prompt"),
    "source": ("source", "bron"),
    "text": ("text", "tekst transcript transcription"),
    "take": ("take", "repetition herhaling"),
    "channel": ("channel", "kanaal"),
    "start": ("start", "starttime starts startsec startseconds begin begintijd onset tmin"),
    "end": ("end", "endtime ends endsec endseconds eind einde eindtijd stop offset tmax"),
    "excluded": ("excluded", "exclude uitgesloten exclusie"),
    "repeat_instance": ("redcaprepeatinstance repeatinstance",),
}
FIRST_UNSURE_TIER = 3  # of the speaker's
KNOWN = {
    spelling: (column, tier)
    for column, tiers in SPELLINGS.items()
    for tier, spellings in enumerate(tiers)
    for spelling in spellings.split()
}
_NUMBER = r"_?(number|nummer|num|nr|no|id)"
IDENTIFYING = re.compile(
    r"(^|_)(names?|initials?|initialen|voorletters|tussenvoegsel|mail|street|straat|zip|city|town"
    r"|phone|tel|mobile|mobiel|gsm|bsn|ssn|mrn|mdn|pid|nhs|dob|geb|iban|gp|huisarts|dossier"
    r"|identifier)\d*($|_)"
    r"|^(contact|plaats|record|medical_record)$|contact_?(person|persoon|details|gegevens)"
    r"|(sur|fore|first|last|full|given|family|maiden|patient|nick|vor|nach)_?name|naam|voornamen"
    r"|e_?mail|add?ress?|post_?(al_)?code|zipcode|woonplaats|telefoon|telephone|burgerservice"
    r"|rijksregister|birth|geboorte|geburt"
    r"|(record|pat|patient|patienten|hosp|hospital|medical|chart|case|dossier|ziekenhuis|epd|zis"
    rf"|insurance|security|polis|verzekering|huis|tel|phone|mobiel)s?{_NUMBER}($|_)"
)
OTHER_UNIT = re.compile(
    r"(in_)?(ms|msec|milli\w+|min|minutes?|minuten|days?|dagen|weeks?|weken|months?|maanden|samples?|frames?)"
)
REDCAP_BOOKKEEPING = re.compile(r"^redcap_|^repeat_instrument$|(^|_)(complete|timestamp)$")


@dataclass(frozen=True)
class Headers:
    """Reads a header row. `mapped` gives our name for the slug of a header of theirs."""

    mapped: Mapping[str, str] | None = None  # None where the command has no --map
    own: Callable[[str], str | None] = lambda header: None  # such as a questionnaire's items

    def meaning(self, header: str) -> tuple[str, int] | None:
        """Our column, and a rank that is lower for a surer match."""
        if ours := (self.mapped or {}).get(slug(header)):
            return self.own(ours) or ours, -1
        if ours := self.own(header):
            return ours, 0
        # A remark in brackets is passed over, unless it makes the column another thing.
        remark = re.search(r"\s*[(\[](.*)[)\]]$", header)
        if remark and (
            OTHER_UNIT.fullmatch(slug(remark[1])) or IDENTIFYING.search(slug(remark[1]))
        ):
            return None
        return KNOWN.get(slug(header[: remark.start()] if remark else header).replace("_", ""))

    def recognised(self, headers: Iterable[str]) -> set[str]:
        return {meaning[0] for header in headers if header and (meaning := self.meaning(header))}


def identifies_a_person(header: str, cells: Iterable[str]) -> bool:
    """By its header, by e-mail addresses, or by nothing but long numbers."""
    filled = [cell for cell in cells if cell]
    is_numbers = filled and all(
        re.fullmatch(r"\+?\d{7,15}|0\d{1,3}[- ]\d{6,8}", cell) for cell in filled
    )
    has_mail = any(re.search(r"\w@[\w-]+\.\w", cell) for cell in filled)
    return bool(IDENTIFYING.search(slug(header)) or is_numbers or has_mail)
