"""What the words of a further column's header say about it, in English, Dutch and German.

No list of headers is complete, so these only add to the judgement by values in screening.py.
Every function takes a header's slug.
"""

import re

from ocdata.tables.codes import word_set

_NUMBER = r"_?(number|nummer|numero|num|nr|no|id)"
IDENTIFYING = re.compile(
    r"(^|_)([fls]?names?|nom|prenom|nombre|apellidos?|initials?|initialen|voorletters"
    r"|tussenvoegsel|mail|street|straat|strasse|zip|plz|city|town|ort|stadt|ville|phone|tel|mobile"
    r"|mobiel|gsm|handy|fax|bsn|ssn|mrn|mdn|pid|nhs|dob|geb|iban|gp|huisarts|hausarzt|dossier|kin"
    r"|identifier|lat|lon|latitude|longitude)\d*($|_)"
    r"|^(contact|kontakt|plaats|record|medical_record)$|contact_?(person|persoon|details|gegevens)"
    r"|(sur|fore|first|last|full|given|family|maiden|patient|nick|vor|nach)_?name|naam|voornamen"
    r"|e_?mail|add?ress?|anschrift|post_?(al_)?code|zipcode|woonplaats|wohnort|telefo|telephone"
    r"|burgerservice|rijksregister|birth|geboorte|geburt|naissance|nacimiento|nascita"
    r"|(record|pat|patient|patienten|hosp|hospital|medical|chart|case|fall|dossier|ziekenhuis|epd"
    r"|zis|insurance|security|polis|verzekering|versicherten|huis|tel|phone|mobiel)s?"
    rf"{_NUMBER}($|_)"
)
FREE_TEXT = re.compile(
    r"(^|_)(notes?|memo|notiz(en)?|notities?|remarques?)\d*($|_)|remark|comment|kommentar"
    r"|opmerking|aantekening|toelichting|bijzonderheden|(be|an)merkung"
)
NUMBERING = re.compile(r"(^|_)(number|numero|num|no|id|key)$|(nummer|nr|code|kennung)$")

CLINICAL = word_set(
    """
    diagnosis diagnoses diagnose diagnosed pathology pathologie pathologien aetiology etiology
    histology histologie tumour tumor cancer carcinoma lesion tnm ctnm ptnm stage staging stadium
    site subsite localisation localization lokalisatie lokalisation hpv p16 recurrence recidief
    treatment treated behandeling behandlung therapy therapie radiotherapy radiotherapie radiation
    bestraling rt crt chemo chemotherapy chemotherapie chemoradiation adjuvant surgery operation
    operated operatie resection resectie glossectomy laryngectomy laryngectomie dissection flap
    reconstruction reconstructie prosthesis prothese obturator dentition dentures tracheostomy
    smoker smoking smokes roker roken rookt raucher tobacco alcohol dysarthria dysphonia dysphagia
    xerostomia trismus hearing gehoor severity intelligibility verstaanbaarheid grbas icd icd10
    """
)
# Words that may stand beside a clinical one, as in "type of flap" and "date of surgery".
QUALIFIERS = word_set(
    """
    type soort kind class category grade status detail primary secondary clinical pathological
    location locatie side size t n m of the van de neck free voice speech loss use aid date datum
    start end first last pre post
    """
)
# These describe a recording or a design. Under such a header a unique text may still be a name.
DESCRIPTIVE = word_set(
    """
    origin source match set partition split fold subset cohort arm condition conditie task taak
    device microphone mic microfoon recorder room language taal sprache dialect accent corpus
    hospital clinic centre center ziekenhuis vowel word phoneme phone syllable pitch loudness
    """
)
UNITS = word_set(
    """
    hz khz db dba spl ms msec s sec seconds min minutes hours days dagen weeks weken months maanden
    years jaar mm cm m mm2 mm3 cm2 cm3 ml l cc g mg kg gy cgy pa kpa pct percent samples frames
    bytes bits bpm wpm
    """
)
QUANTITIES = word_set(
    """
    f0 f1 f2 f3 f4 formant frequency frequentie pitch rate duration duur dose dosis volume area
    capacity count aantal score total totaal mean median average sd max length size weight gewicht
    """
)


def is_identifying(name: str) -> bool:
    """
    >>> [is_identifying(name) for name in ("fname", "next_of_kin", "fallnummer", "stage")]
    [True, True, True, False]
    """
    return bool(IDENTIFYING.search(name))


def is_clinical(name: str) -> bool:
    """
    >>> [is_clinical(name) for name in ("t_stage", "operatiedatum", "surgery_by")]
    [True, True, False]
    """
    return _is_made_of(name, CLINICAL)


def is_descriptive(name: str) -> bool:
    return _is_made_of(name, DESCRIPTIVE)


def names_a_quantity(name: str) -> bool:
    """Whether it names a unit or a measure, so that large whole numbers are to be expected."""
    first, *others = name.split("_")
    has_unit = not UNITS.isdisjoint(others) or (len(first) > 2 and first in UNITS)
    return has_unit or not QUANTITIES.isdisjoint([first, *others])


def _is_made_of(name: str, vocabulary: frozenset[str]) -> bool:
    # Dutch and German join their words, as in "tumorstadium".
    parted = re.sub(r"(?<=[a-z])(datum|type|stadium|locatie|status)", r"_\1", name)
    words = {word for word in parted.split("_") if not word.isdecimal()} - QUALIFIERS
    return bool(words) and words <= vocabulary
