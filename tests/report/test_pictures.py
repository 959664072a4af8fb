"""Each picture holds the right numbers. They are read back from the artists."""

import numpy as np
import pytest
from matplotlib.animation import AbstractMovieWriter
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix, recall_score

import fastnet
from fastnet import report
from fastnet.report import Study


@pytest.fixture
def ax():
    return Figure((3, 3), dpi=40).add_subplot()


@pytest.fixture
def matrix(recorded):
    return confusion_matrix(recorded.y, recorded.network.predict(recorded.X))


def texts(ax):
    return [text.get_text() for text in ax.texts]


def areas(squares):
    return np.array([path.get_extents().width ** 2 for path in squares.get_paths()])


def test_traces_end_at_each_classs_recall(recorded, ax):
    assert report.traces(recorded, ax, highlight=[8, 2]) is ax
    recall = recall_score(recorded.y, recorded.network.predict(recorded.X), average=None)
    ends = [line.get_ydata()[-1] for line in ax.lines]
    assert ends == pytest.approx([*recall, recorded.accuracy(), recall[8], recall[2]])
    assert [text.get_text() for text in ax.get_legend().texts] == ["All", "y", "_under"]


def test_numbers_have_the_truth_down_and_the_answer_across(recorded, matrix, ax):
    assert report.confusion_numbers(recorded, ax) is ax
    cells = {text.get_position()[::-1]: int(text.get_text()) for text in ax.texts}
    assert cells == dict(np.ndenumerate(matrix))


def test_a_squares_area_is_its_count(recorded, matrix, ax):
    squares = report.confusion_squares(recorded, ax).collections[-1]
    assert areas(squares) / areas(squares).max() == pytest.approx(matrix.ravel() / matrix.max())
    assert squares.get_paths()[1].vertices[:4].mean(axis=0) == pytest.approx([1, 0])


def test_the_movie_moves_to_the_diagonal_by_step_300(recorded, ax):
    shares = []

    class Watcher(AbstractMovieWriter):
        def setup(self, *arguments):
            pass

        def grab_frame(self, **options):
            counts = areas(ax.collections[-1]).reshape(10, 10)
            shares.append(counts.trace() / counts.sum())

        def finish(self):
            pass

    report.confusion_movie(recorded, ax).save("unused", Watcher())
    assert shares[0] < 0.3 < 0.8 < shares[-1]
    assert ax.get_title("left") == f"Step 300: {shares[-1]:.0%} correct"


def test_over_fitting_parts_the_scores(recorded, digits, ax):
    batch, held_out = (
        line.get_ydata() for line in report.overfitting(recorded, *digits[:2], ax).lines
    )
    assert batch[-1] == 1 > batch[40:50].mean()
    assert 0.9 < held_out[-1] < held_out[:50].max() + 0.01


def test_accuracy_grows_with_size(recorded, digits, ax):
    trials, own = report.accuracy_by_size(recorded, *digits[:2], ax, widths=[32, 2]).lines
    assert list(trials.get_xdata()) == [65 * 2 + 3 * 10, 65 * 32 + 33 * 10]
    assert trials.get_ydata()[0] < 0.9 < trials.get_ydata()[1]
    assert own.get_xydata().tolist() == [[len(recorded.network.parameters), recorded.accuracy()]]


def test_weights_are_a_units_column_as_an_image(recorded, ax):
    column = recorded.network.weights[0][:, 3]
    image = report.weights(recorded, ax).images[3].get_array()
    np.testing.assert_allclose(image, column.reshape(8, 8) / np.abs(column).max(), rtol=1e-6)


def test_samples_take_each_class_in_turn(digits, ax):
    study = Study(fastnet.Network([64, 10]), digits.X_test, digits.y_test, shape=(8, 8))
    assert texts(report.samples(study, ax)) == list("0123456789" * 2)
    assert np.array_equal(ax.images[13].get_array().ravel(), study.X[study.y == 3][1])


def test_mistakes_come_surest_first(ax):
    network = fastnet.Network([4, 4])
    network.weights = [np.eye(4)]
    study = Study(network, np.diag([1, 9, 3, 2]), [1, 1, 0, 2], shape=(2, 2))
    assert texts(report.mistakes(study, ax)) == ["0", "2", "87%", "2", "3", "71%", "1", "0", "48%"]
    ax.clear()
    assert texts(report.mistakes(Study(network, np.eye(4), range(4)), ax)) == ["No mistakes"]


def test_activations_lead_to_the_networks_own_outputs(recorded, ax):
    network, x = recorded.network, recorded.X[[5]]
    *_, last = report.units.hidden_layers(network, x)
    powers = np.exp(last[0] @ network.weights[-1] + network.biases[-1])
    report.activations(recorded, ax, row=5)
    bars = np.array([bar.get_width() for bar in ax.containers[-1]])
    assert bars / bars.sum() == pytest.approx(powers / powers.sum(), abs=1e-5)
    assert [len(dots.get_offsets()) for dots in ax.collections] == [12, 9]


@pytest.mark.parametrize(
    ("activation", "verdict"),
    [
        ("relu", "2 of 7 dead"),
        ("leaky_relu", "2 of 7 dead"),
        ("sigmoid", "3 of 7 saturated"),
        ("tanh", "3 of 7 saturated"),
        ("identity", "0 of 7 saturated"),
    ],
)
def test_stuck_units_are_counted(activation, verdict, ax):
    network = fastnet.Network([3, 7, 2], activation)
    network.biases[0][:3] = -200, -200, 200
    study = Study(network, np.random.default_rng(0).normal(size=(200, 3)), [0, 1] * 100)
    assert texts(report.stuck_units(study, ax)) == [f"Layer 1: {verdict}"]


def test_without_axes_a_picture_makes_its_own(recorded):
    from matplotlib import pyplot

    figure = report.confusion_squares(recorded).figure
    assert figure is pyplot.gcf()
    pyplot.close(figure)
