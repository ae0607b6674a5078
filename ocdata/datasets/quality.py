"""The quality measures of a version's recordings, also where it was frozen without them."""

import pandas as pd

from oc.schemas.tables import QUALITY_COLUMNS
from ocdata.audio.quality import measure
from ocdata.audio.store import StoredRecording
from ocdata.core.parallel import in_threads
from ocdata.core.progress import ProgressCallback, reporting_progress, with_progress
from ocdata.datasets.dataset import Dataset


def recordings_with_quality(
    dataset: Dataset, progress: ProgressCallback | None = None
) -> pd.DataFrame:
    """A version's recordings, with every quality column.

    A version that was frozen before the SNR was measured never changes, so its recordings are
    measured here from their stored audio. Nothing is written.

    Args:
        dataset: The version, or a view of some of its recordings.
        progress: Called as the recordings are measured.

    Returns:
        `dataset.recordings`, with the columns that an ingest gives today.

    Raises:
        OcError: If stored audio is missing or damaged.
    """

    def measured(stored: StoredRecording) -> dict[str, float]:
        return measure(stored.read(dataset.study.root))

    table = dataset.recordings
    table = table.reindex(columns=table.columns.union(list(QUALITY_COLUMNS), sort=False))
    is_old = table["dc_offset"].isna()  # the one column that is never unknown once measured
    old = [stored for stored, wanted in zip(dataset.stored, is_old, strict=True) if wanted]
    if old:
        with reporting_progress(progress):
            values = list(with_progress(in_threads(measured, old), "Measuring audio", len(old)))
        table.loc[is_old, list(QUALITY_COLUMNS)] = pd.DataFrame(values, table.index[is_old])
    return table
