"""Whom a derived folder holds. That is all that ocdata knows about a run.

Withdrawal and garbage collection read this one file, and never a run's own.
"""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from ocdata.core.errors import OcError
from ocdata.storage.files import write_whole

PROVENANCE = "provenance.json"


class Provenance(BaseModel):
    """What a run was derived from.

    Attributes:
        created: When the run was started, in ISO format.
        datasets: The names of its dataset versions.
        speakers: The codes of its speakers, as those versions have them.
        recordings: The IDs of its recordings, which no renaming changes.
        feature_keys: The arrays that it uses, which garbage collection keeps.
        tables: Its CSV files that have a `speaker` column. A withdrawal keeps the other
            speakers' rows of these, and erases every other file.
        revoked: Whether a withdrawal has done so.
    """

    model_config = ConfigDict(frozen=True)

    created: str
    datasets: list[str]
    speakers: list[str]
    recordings: list[str]
    feature_keys: list[str] = []
    tables: list[str] = []
    revoked: bool = False

    @classmethod
    def read(cls, folder: Path) -> "Provenance":
        """Read the provenance of a derived folder.

        Args:
            folder: The folder, such as one in runs/.

        Raises:
            OcError: If the file is missing or damaged.
        """
        try:
            return cls.model_validate_json((folder / PROVENANCE).read_bytes())
        except (FileNotFoundError, ValidationError):
            raise OcError(
                f"{folder.parent.name}/{folder.name}/{PROVENANCE} is missing or damaged. "
                f"Restore it from a backup, or run: oc remove run {folder.name}"
            ) from None

    def text(self) -> str:
        """The content of the file."""
        return self.model_dump_json(indent=1) + "\n"

    def write(self, folder: Path) -> None:
        """Write the file, before anything else goes into the folder.

        Args:
            folder: The derived folder.
        """
        write_whole(folder / PROVENANCE, self.text())
