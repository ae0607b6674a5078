"""Which of our columns a header means, in English, Dutch or German, and which identify a person."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from ocdata.tables.text import slug

# For each column, tiers of spellings without separators. A header of an earlier tier wins.
SPELLINGS = {
    "speaker": (
        "speaker",
        "speakerid speakercode spreker sprekerid sprekercode spk spkid sprecher sprecherid",
        "participant participantid participantcode subject subjectid subjectcode deelnemer "
        "deelnemercode proefpersoon ppn studyid studycode studienummer studiecode",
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
        "geburtsdatum",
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
    "start": ("start", "starttime begin begintijd onset tmin"),
    "end": ("end", "endtime eind einde eindtijd stop offset tmax"),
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
IDENTIFYING = re.compile(
    r"(^|_)(name|names|initials?|initialen|voorletters|tussenvoegsel|mail|street|straat|zip|city"
    r"|town|plaats|phone|tel|mobile|mobiel|gsm|bsn|ssn|mrn|nhs|dob|iban|contact|gp|huisarts"
    r"|identifier)\d*($|_)"
    r"|(sur|first|last|full|given|family|maiden|patient|nick)name|naam|e_?mail|add?ress?|post_?(al_)?code"
    r"|zipcode|woonplaats|huisnummer|telefoon|telephone|phonenumber|burgerservice|birth|geboorte"
    r"|(record|patient|patienten|hospital|medical|chart|case|dossier|ziekenhuis|epd|zis|insurance"
    r"|security|polis|verzekering)s?_?(number|nummer|num|nr|no)($|_)|(hospital|epd|zis)_?id"
)
REDCAP_BOOKKEEPING = re.compile(r"^redcap_|^repeat_instrument$|(^|_)(complete|timestamp)$")


@dataclass(frozen=True)
class Headers:
    """Reads a header row. `mapped` gives our name for the slug of a header of theirs."""

    mapped: Mapping[str, str] = field(default_factory=dict)
    own: Callable[[str], str | None] = lambda header: None  # such as a questionnaire's items

    def meaning(self, header: str) -> tuple[str, int] | None:
        """Our column, and a rank that is lower for a surer match."""
        if ours := self.mapped.get(slug(header)):
            return self.own(ours) or ours, -1
        if ours := self.own(header):
            return ours, 0
        without_unit = re.sub(r"\s*[(\[].*[)\]]$", "", header)
        if re.search(r"[(\[](ms|min\w*|months?|maanden|samples)[)\]]", header.lower()):
            return None
        return KNOWN.get(slug(without_unit).replace("_", ""))

    def recognised(self, headers: Iterable[str]) -> set[str]:
        return {meaning[0] for header in headers if header and (meaning := self.meaning(header))}


def identifies_a_person(header: str, cells: Iterable[str]) -> bool:
    e_mail = re.compile(r"\w@[\w-]+\.\w")
    return bool(IDENTIFYING.search(slug(header))) or any(map(e_mail.search, cells))
