"""What remains of withdrawn speakers: their codes, and salted hashes of their audio."""

import hashlib
import json
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from ocdata.core.errors import OcError

WITHDRAWN = "withdrawn.json"


@dataclass
class Withdrawn:
    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    speakers: set[str] = field(default_factory=set)
    hashes: set[str] = field(default_factory=set)

    @classmethod
    def read(cls, root: Path) -> "Withdrawn":
        if not (root / WITHDRAWN).exists():
            return cls()
        try:
            stored = json.loads((root / WITHDRAWN).read_text(encoding="utf-8"))
            return cls(stored["salt"], set(stored["speakers"]), set(stored["hashes"]))
        except (ValueError, KeyError, TypeError):
            raise OcError(f"{WITHDRAWN} is damaged. Restore it from a backup.") from None

    def json(self) -> str:
        lists = {"speakers": sorted(self.speakers), "hashes": sorted(self.hashes)}
        return json.dumps({"salt": self.salt, **lists}, indent=1) + "\n"

    def remember(self, sound_id: str) -> None:
        self.hashes.add(self._salted(sound_id))

    def holds(self, sound_id: str) -> bool:
        return self._salted(sound_id) in self.hashes

    def _salted(self, sound_id: str) -> str:
        # A recording's ID and an audio ID start with the same digits for the same samples.
        return hashlib.sha256(f"{self.salt}{sound_id[1:17]}".encode()).hexdigest()
