from .datasets.conditions import find_column
from .datasets.creation import create_dataset, draft_dataset
from .datasets.dataset import Dataset
from .datasets.differences import diff_datasets
from .datasets.matching import balance, can_match
from .demo.corpus import write_demo_corpus
from .errors import OcError, Problem, Refusal, UsageError
from .exchange.export import ExportReport, export_dataset
from .exchange.kaldi_import import import_kaldi
from .exchange.voiced import import_voiced
from .features.arrays import FeatureArrays, Frames, joined_columns
from .features.extractor import Columns, Extractor, FrameExtractor, UnusableRecording
from .features.feature import Feature
from .features.loose import AnalysedFile, analyse_file
from .features.preprocessing import Preprocessing
from .features.pretrained.extractor import in_study
from .features.pretrained.files import ModelUnavailable
from .features.registry import DEFAULT_FEATURES, derive_feature, feature_names
from .features.upkeep import collect_garbage, list_features
from .ingest.ingest import ingest_files
from .ingest.request import IngestReport
from .manifest.completeness import validate
from .manifest.corrections import exclude, impute, undo_exclusion
from .manifest.overview import group_summary, quality_report, shi_scores, status
from .study.creation import create_study
from .study.storage import write_whole
from .study.study import Study, open_study
from .study.verification import verify
from .study.withdrawal import BEYOND_REACH, plan_withdrawal, withdraw
from .tables.headers import Headers
from .tables.reader import read_table
from .tables.text import is_unknown, keyword, natural_order
from .tables.writer import cell_text, csv_text, read_own_csv

__all__ = [
    "BEYOND_REACH",
    "DEFAULT_FEATURES",
    "AnalysedFile",
    "Columns",
    "Dataset",
    "ExportReport",
    "Extractor",
    "Feature",
    "FeatureArrays",
    "FrameExtractor",
    "Frames",
    "Headers",
    "IngestReport",
    "ModelUnavailable",
    "OcError",
    "Preprocessing",
    "Problem",
    "Refusal",
    "Study",
    "UnusableRecording",
    "UsageError",
    "analyse_file",
    "balance",
    "can_match",
    "cell_text",
    "collect_garbage",
    "create_dataset",
    "create_study",
    "csv_text",
    "derive_feature",
    "diff_datasets",
    "draft_dataset",
    "exclude",
    "export_dataset",
    "feature_names",
    "find_column",
    "group_summary",
    "import_kaldi",
    "import_voiced",
    "impute",
    "in_study",
    "ingest_files",
    "is_unknown",
    "joined_columns",
    "keyword",
    "list_features",
    "natural_order",
    "open_study",
    "plan_withdrawal",
    "quality_report",
    "read_own_csv",
    "read_table",
    "shi_scores",
    "status",
    "undo_exclusion",
    "validate",
    "verify",
    "withdraw",
    "write_demo_corpus",
    "write_whole",
]
