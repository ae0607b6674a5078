"""A run keeps the precision of its speech model, and an SVM's shortcut changes no prediction."""

import numpy as np
import pytest
import soundfile
from sklearn.svm import SVC, SVR
from support import voice
from tiny_models import save_wav2vec2

import ocdata
import ocmodels
from ocdata.features.pretrained.encoders import Encoder
from ocmodels.estimators.svm import PrecomputedKernel


def test_a_run_predicts_with_the_precision_that_it_was_trained_on(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    rows = ["file,speaker,group"]
    for number in range(13):
        soundfile.write(tmp_path / f"{number}.wav", voice(number), 16000)
        rows.append(f"{number}.wav,S{number},{'OC' if number % 2 else 'CON'}")
    (tmp_path / "files.csv").write_text("\n".join(rows[:-1]))
    root = ocdata.create_study(tmp_path / "study", language="en").root
    save_wav2vec2(root / "tiny")
    usual = (root / "oc.toml").read_text() + '[features.own]\nfrom = "embedding"\nmodel = "tiny"\n'
    (root / "oc.toml").write_text(f'precision = "bfloat16"\n{usual}')
    study = ocdata.open_study(root)
    ocdata.ingest_files(study, recordings=tmp_path / "files.csv")
    run = ocmodels.train(ocdata.create_dataset(study, "v1"), features="own", repeats=1, jobs=1)

    (root / "oc.toml").write_text(usual)
    precisions, run_encoder = set(), Encoder.run

    def recorded(encoder, *arguments):
        precisions.add(encoder.precision)
        return run_encoder(encoder, *arguments)

    monkeypatch.setattr(Encoder, "run", recorded)
    ocmodels.predict(ocmodels.open_run(ocdata.open_study(root), run.name), [tmp_path / "12.wav"])
    assert precisions == {"bfloat16"}


@pytest.mark.parametrize("plain", [SVC(), SVR(), SVR(epsilon=9)])
def test_an_svm_predicts_as_libsvm_does(plain):
    X, new = np.random.default_rng(0).normal(size=(2, 60, 5))
    is_classifier = isinstance(plain, SVC)
    y = X[:, 0] > 0 if is_classifier else X[:, 0]
    method = "decision_function" if is_classifier else "predict"
    ours = getattr(PrecomputedKernel(plain).fit(X, y), method)(new)
    np.testing.assert_allclose(ours, getattr(plain.fit(X, y), method)(new), atol=1e-9)
