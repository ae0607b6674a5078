from .analysis.audit import audit
from .analysis.comparison import compare
from .explain.explaining import explain_run, write_explanation
from .interop import speaker_folds
from .measures.changes import Change, Series
from .measures.scoring import Scores, VisitScore, score_clarity
from .measures.tracking import Track, track_speaker
from .metrics.intervals import Estimate
from .papers.reproducing import reproduce_paper
from .prediction.predicting import predict
from .prediction.uncertainty import Prediction
from .reports.card import write_card
from .reports.run_report import write_report
from .reports.track_plot import plot_track
from .training.run import Run, list_runs, open_run
from .training.train import train

__all__ = [
    "Change",
    "Estimate",
    "Prediction",
    "Run",
    "Scores",
    "Series",
    "Track",
    "VisitScore",
    "audit",
    "compare",
    "explain_run",
    "list_runs",
    "open_run",
    "plot_track",
    "predict",
    "reproduce_paper",
    "score_clarity",
    "speaker_folds",
    "track_speaker",
    "train",
    "write_card",
    "write_explanation",
    "write_report",
]
