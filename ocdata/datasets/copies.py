"""The copies that dataset versions hold."""

from ocdata.core.errors import UsageError
from ocdata.core.progress import ProgressCallback, reporting_progress
from ocdata.datasets.dataset import Dataset
from ocdata.manifest.copies import stored_copies


def find_copies(
    dataset: Dataset, *others: Dataset, progress: ProgressCallback | None = None
) -> list[tuple[str, str]]:
    """Find the recordings that are trimmed, re-levelled, resampled or re-encoded copies.

    An ingest refuses such copies, but a study may hold some from before it did. The first call on
    such a study reads its audio; later calls read only a cache.

    Args:
        dataset: The version to search.
        others: More versions of the same study. Copies between versions are found too.
        progress: Called with the progress of reading audio.

    Returns:
        Pairs of recording IDs, sorted. Of more than nine copies of one recording, not every pair
        is listed.

    Raises:
        UsageError: If the versions belong to different studies.
    """
    if any(other.study.root != dataset.study.root for other in others):
        raise UsageError("Copies can only be found between versions of one study.")
    versions = [dataset, *others]
    with reporting_progress(progress):
        copies = stored_copies(dataset.study, [version.manifest for version in versions])
    in_view = {recording for version in versions for recording in version.recordings["recording"]}
    pairs = [sorted([copy.first["recording"], copy.second["recording"]]) for copy in copies]
    return sorted((first, second) for first, second in pairs if {first, second} <= in_view)
