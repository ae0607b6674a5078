from .audio.speech_type import is_sustained_vowel
from .core.arguments import StrPath, listed, names_in
from .core.arrays import Array, Float32, run_slices, run_starts
from .core.digests import file_digest, value_digest
from .core.errors import (
    OcError,
    Problem,
    Refusal,
    UsageError,
    count,
    listing,
    suggestion,
    unknown_name,
)
from .core.extras import has_extra, require_extra
from .core.json_values import to_json
from .core.progress import (
    Progress,
    ProgressCallback,
    format_duration,
    notify,
    progress_step,
    reporting_progress,
    with_progress,
)
from .datasets.conditions import find_column
from .datasets.copies import find_copies
from .datasets.creation import create_dataset, draft_dataset
from .datasets.dataset import Dataset
from .datasets.differences import diff_datasets
from .datasets.matching import balance, can_match
from .demo.corpus import write_demo_corpus
from .exchange.export import ExportReport, export_dataset
from .exchange.kaldi_import import import_kaldi
from .exchange.voiced import import_voiced
from .features.arrays import FeatureArrays, Frames, joined_columns
from .features.external_file import AnalysedFile, analyse_file
from .features.extractor import Columns, Extractor, FrameExtractor, UnusableRecording
from .features.feature import Feature
from .features.listing import FeatureSummary, list_features
from .features.preprocessing import Preprocessing
from .features.pretrained.extractor import in_study
from .features.pretrained.files import ModelUnavailable
from .features.registry import DEFAULT_FEATURES, derive_feature, feature_names
from .features.store import Built
from .features.stored import stored_feature
from .ingest.ingest import ingest_files
from .ingest.request import IngestReport
from .maintenance.gc import collect_garbage
from .maintenance.removal import Removal, plan_removal, remove
from .maintenance.renaming import Renaming, plan_rename, rename
from .maintenance.verification import verify
from .maintenance.withdrawal import BEYOND_REACH, plan_withdrawal, withdraw
from .manifest.completeness import validate
from .manifest.corrections import exclude, impute, undo_exclusion
from .manifest.folder import StudyFolder
from .manifest.overview import group_summary, shi_scores, status
from .manifest.quality import quality_report
from .manifest.visit_order import UnknownVisitOrder, order_visits
from .storage.provenance import Provenance
from .storage.settings import Settings
from .storage.transactions import Transaction, write_whole
from .study import Study, create_study, open_study
from .tables.headers import Headers
from .tables.numbers import parse_number
from .tables.reader import read_table
from .tables.text import is_unknown, keyword, natural_order
from .tables.writer import cell_text, csv_text, read_own_csv

__all__ = [
    "is_sustained_vowel",
    "StrPath",
    "listed",
    "names_in",
    "Array",
    "Float32",
    "run_slices",
    "run_starts",
    "file_digest",
    "value_digest",
    "OcError",
    "Problem",
    "Refusal",
    "UsageError",
    "count",
    "listing",
    "suggestion",
    "unknown_name",
    "has_extra",
    "require_extra",
    "to_json",
    "Progress",
    "ProgressCallback",
    "format_duration",
    "notify",
    "progress_step",
    "reporting_progress",
    "with_progress",
    "find_column",
    "find_copies",
    "create_dataset",
    "draft_dataset",
    "Dataset",
    "diff_datasets",
    "balance",
    "can_match",
    "write_demo_corpus",
    "ExportReport",
    "export_dataset",
    "import_kaldi",
    "import_voiced",
    "FeatureArrays",
    "Frames",
    "joined_columns",
    "AnalysedFile",
    "analyse_file",
    "Columns",
    "Extractor",
    "FrameExtractor",
    "UnusableRecording",
    "Feature",
    "FeatureSummary",
    "list_features",
    "Preprocessing",
    "in_study",
    "ModelUnavailable",
    "DEFAULT_FEATURES",
    "derive_feature",
    "feature_names",
    "Built",
    "stored_feature",
    "ingest_files",
    "IngestReport",
    "collect_garbage",
    "Removal",
    "plan_removal",
    "remove",
    "Renaming",
    "plan_rename",
    "rename",
    "verify",
    "BEYOND_REACH",
    "plan_withdrawal",
    "withdraw",
    "validate",
    "exclude",
    "impute",
    "undo_exclusion",
    "StudyFolder",
    "group_summary",
    "shi_scores",
    "status",
    "quality_report",
    "UnknownVisitOrder",
    "order_visits",
    "Provenance",
    "Settings",
    "Transaction",
    "write_whole",
    "Study",
    "create_study",
    "open_study",
    "Headers",
    "parse_number",
    "read_table",
    "is_unknown",
    "keyword",
    "natural_order",
    "cell_text",
    "csv_text",
    "read_own_csv",
]
