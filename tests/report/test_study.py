import numpy as np
import pytest

import fastnet
from fastnet.report import Study


@pytest.fixture
def study(digits):
    network = fastnet.Network([64, 10], input_scale=digits.input_scale)
    return Study(network, digits.X_test, digits.y_test)


def test_each_look_holds_the_answers_at_its_step(study, digits):
    answers = {}

    def note(progress):
        answers[progress.step] = study.network.predict(digits.X_test)

    study.network.fit(*digits[:2], epochs=40, callbacks=[fastnet.Every(1, note), study.recorder])
    looks, truth, guesses = study.recording()
    assert np.array_equal(guesses, [answers[step] for step in looks])
    assert np.array_equal(truth, digits.y_test)
    assert {1, 300, 480} <= set(looks)
    assert np.diff(looks[looks <= 300]).max() == 5


def test_a_long_fit_is_rarely_paused(study, digits):
    study.network.fit(*digits[:2], epochs=50, batch_size=1, callbacks=study.recorder)
    assert study.recorder.looks[-1] == 50 * 1438
    assert len(study.recorder.looks) < 160


def test_later_fits_carry_on_the_count_even_after_a_stop(study, digits):
    stop = fastnet.Every(101, lambda progress: progress.stop())
    study.network.fit(*digits[:2], callbacks=[study.recorder, stop])
    for _ in range(2):
        study.network.fit(*digits[:2], epochs=1, callbacks=study.recorder)
    assert study.recorder.looks[-1] == 101 + 2 * 12
    assert np.diff(study.recorder.looks).min() > 0


def test_a_costly_network_is_watched_on_fewer_rows():
    X, y = np.zeros((3000, 2), np.uint8), np.zeros(3000, int)
    assert len(Study(fastnet.Network([2, 8, 2]), X, y).watched) == 3000
    assert len(Study(fastnet.Network([2, 1600, 1600, 2]), X, y).watched) == 1000


def test_the_hardest_classes_are_those_of_the_commonest_mistakes():
    network = fastnet.Network([6, 6])
    network.weights = [np.eye(6)]
    guesses, truth = [5, 5, 5, 3, 3, 0, 2, 2, 2, 2], [1, 1, 1, 4, 4, 2, 2, 2, 2, 2]
    study = Study(network, np.eye(6)[guesses], truth)
    assert study.hardest(2).tolist() == [1, 5]
    assert study.hardest(4).tolist() == [1, 3, 4, 5]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"network": fastnet.Network([4, 1], loss="squared_error")}, "needs a classifier"),
        ({"y": [0, 1]}, "a label for each"),
        ({"y": np.eye(3)}, "a vector"),
        ({"X": np.zeros((3, 5))}, "rows of 4 inputs"),
        ({"X": np.full((3, 4), np.nan)}, "nan"),
        ({"shape": (3, 3)}, "make 4 pixels"),
        ({"shape": 4}, "a height and a width"),
        ({"names": ["a", "b"]}, "names must list 3 classes"),
    ],
)
def test_bad_input_is_refused_at_once(change, cause):
    good = {"network": fastnet.Network([4, 3]), "X": np.zeros((3, 4)), "y": [0, 1, 2]}
    with pytest.raises(ValueError, match=f"(?i){cause}"):
        Study(**good | change)


def test_an_unknown_label_and_a_missing_recording_are_explained(study):
    with pytest.raises(ValueError, match="the label 'cat' is not among"):
        study.indices(["cat"])
    with pytest.raises(ValueError, match=r"callbacks=study\.recorder"):
        study.recording()
