"""The built-in models. Each is a few lines that return a scikit-learn pipeline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from ocmodels.estimators.architectures import Cnn1d, DenseHead, DilatedResnet
from ocmodels.estimators.early_stopping import SpeakerEarlyStopping
from ocmodels.estimators.fitting import Estimator
from ocmodels.estimators.frames import FrameScaler
from ocmodels.estimators.gmm import GaussianMixtureClassifier
from ocmodels.estimators.layers import LayerProbeClassifier, LayerProbeRegressor
from ocmodels.estimators.linear import LabelRegression, UnitTotalVariance
from ocmodels.estimators.svm import PrecomputedKernel


@dataclass(frozen=True)
class Model:
    """A named model.

    Attributes:
        title: What a methods paragraph calls it.
        classifier: Makes the estimator for classes, if there is one.
        regressor: Makes the estimator for numbers, if there is one.
        grid: Parameters that are tuned by default. The first value is the fallback.
        takes: One vector an example, its frames, or the frames where a feature has them.
        repeats: Of k-fold cross-validation, by default.
        feature: Its default feature, if the usual one does not suit it.
        extra: The optional dependencies that it needs.
        version: Raise it whenever the same parameters would give other predictions.
    """

    title: str
    classifier: Callable[[], Estimator] | None = None
    regressor: Callable[[], Estimator] | None = None
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    takes: Literal["vectors", "frames", "either"] = "vectors"
    repeats: int = 10
    feature: str | None = None
    extra: str | None = None
    version: int = 1


def scaled(estimator: Estimator) -> Pipeline:
    return Pipeline([("scale", StandardScaler()), ("model", estimator)])


def scaled_frames(estimator: Estimator) -> Pipeline:
    return Pipeline([("scale", FrameScaler()), ("model", estimator)])


def on_standardised_target(regressor: Estimator) -> Estimator:
    """So that one penalty suits a total of 0 to 60 and a rating of 1 to 5."""
    return TransformedTargetRegressor(regressor, transformer=StandardScaler(), check_inverse=False)


def logistic_regression() -> Pipeline:
    return scaled(LogisticRegression(C=0.1, max_iter=1000))


def ridge() -> Pipeline:
    steps = [("scale", StandardScaler()), ("normalise", UnitTotalVariance())]
    return Pipeline([*steps, ("model", Ridge(solver="cholesky"))])


def perceptron() -> Pipeline:
    network = MLPClassifier((64,), alpha=0.01, batch_size=32, max_iter=200, n_iter_no_change=15)
    return scaled(SpeakerEarlyStopping(network))


def boosted_trees(*, is_regression: bool) -> Pipeline:
    """Trees need no scaling, and take missing values as they are."""
    from ocmodels.estimators.boosting import small_study_lightgbm

    return Pipeline([("model", small_study_lightgbm(is_regression=is_regression))])


MODELS = {
    "lr": Model("logistic regression", logistic_regression),
    "svm": Model(
        "a support vector machine",
        classifier=lambda: scaled(PrecomputedKernel(SVC())),
        regressor=lambda: scaled(on_standardised_target(PrecomputedKernel(SVR()))),
    ),
    "probe": Model(
        "a weighted mean of ridge regressions, one on each layer's standardised values",
        classifier=lambda: Pipeline([("model", LayerProbeClassifier())]),
        regressor=lambda: Pipeline([("model", LayerProbeRegressor())]),
        repeats=3,
        feature="embedding",
    ),
    "mlp": Model("a multilayer perceptron", perceptron, repeats=2),
    "lightgbm": Model(
        "gradient-boosted trees (LightGBM)",
        classifier=lambda: boosted_trees(is_regression=False),
        regressor=lambda: boosted_trees(is_regression=True),
        repeats=2,
    ),
    "lasso": Model(
        "LASSO regression",
        classifier=lambda: scaled(LabelRegression(Lasso())),
        regressor=lambda: scaled(on_standardised_target(Lasso())),
        grid={"alpha": (0.01, 0.1, 0.001, 0.0001)},
        takes="either",
        repeats=2,
    ),
    "ridge": Model(
        "ridge regression", regressor=ridge, grid={"alpha": (1.0, 0.1, 10.0, 100.0)}, repeats=5
    ),
    "gmm": Model(
        "a Gaussian mixture for each class",
        lambda: scaled_frames(GaussianMixtureClassifier()),
        grid={"n_components": (8, 4, 10, 12, 16)},
        takes="frames",
        repeats=1,
    ),
    "cnn1d": Model(
        "a one-dimensional convolutional network",
        lambda: scaled(Cnn1d()),
        repeats=1,
        feature="ltas",
        extra="neural",
    ),
    "dilated-resnet": Model(
        "a dilated residual network",
        lambda: scaled_frames(DilatedResnet()),
        takes="frames",
        repeats=1,
        feature="kaldi-spectrogram",
        extra="neural",
    ),
    "resnet50": Model(
        "a dense head on a frozen ImageNet ResNet50",
        lambda: scaled(DenseHead()),
        repeats=1,
        feature="kim-resnet50",
        extra="neural",
    ),
}
