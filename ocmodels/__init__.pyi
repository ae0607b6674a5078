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
    "audit",
    "compare",
    "explain_run",
    "write_explanation",
    "speaker_folds",
    "Change",
    "Series",
    "Scores",
    "VisitScore",
    "score_clarity",
    "Track",
    "track_speaker",
    "Estimate",
    "reproduce_paper",
    "predict",
    "Prediction",
    "write_card",
    "write_report",
    "plot_track",
    "Run",
    "list_runs",
    "open_run",
    "train",
]
