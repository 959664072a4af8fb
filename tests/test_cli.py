import html
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import fastnet
from fastnet import backends, cli, published
from fastnet.cli.recipes import RECIPES
from fastnet.io import datasets, load_digits

needs_mnist = pytest.mark.skipif(
    not os.environ.get("FASTNET_DATA"), reason="needs MNIST in $FASTNET_DATA/mnist"
)


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    monkeypatch.setattr(datasets, "MNIST_MIRRORS", [])
    monkeypatch.setattr(datasets, "FASHION_MIRRORS", [])
    monkeypatch.delenv("FASTNET_BACKEND", raising=False)
    if data := os.environ.get("FASTNET_DATA"):
        monkeypatch.setenv("FASTNET_DATA", str(Path(data).expanduser().resolve()))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(line, *more):
        with pytest.raises(SystemExit) as exit:
            cli.main([*line.split(), *more])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=exit.value.code, out=out, err=err)

    return run


@pytest.fixture
def result(run):
    def result(line):
        done = run(line, "--json")
        assert (done.status, done.err) == (0, "")
        return json.loads(done.out)

    return result


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(fastnet.Network, "fit", lambda *_, **__: pytest.fail("it began training"))


@pytest.fixture
def no_numba(monkeypatch):
    def missing():
        raise fastnet.BackendError("install the [jit] extra")

    monkeypatch.setitem(backends.BACKENDS, "numba", missing)


def assert_fails(done, status, cause):
    assert (done.status, done.out) == (status, "")
    (line,) = done.err.splitlines()
    assert line.startswith("fastnet: error: ")
    assert cause in line


def test_version(run):
    assert run("--version").out == f"fastnet {fastnet.__version__}\n"


@pytest.mark.parametrize("command", [command.__name__ for command in cli.COMMANDS])
def test_every_command_is_listed_with_an_example_and_json(run, command):
    name = command.replace("_", "-")
    assert f"\n  {name} " in run("").out
    done = run(name, "--help")
    assert done.status == 0
    assert f"Example: fastnet {name}" in done.out
    assert "--json" in done.out


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "fastnet", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & {"matplotlib", "numba", "polars", "pooch", "rich", "scipy", "sklearn"}


@pytest.mark.parametrize("seed", range(3))
def test_digits_reach_95_percent(result, seed):
    trained = result(f"train --seed {seed}")
    assert 0.95 <= trained["test_accuracy"] <= 1
    assert trained["seconds"] > 0
    assert trained["backend"] == fastnet.available_backends()[0]


@needs_mnist
def test_mnist_reaches_98_percent(result):
    trained = result("train MNIST --backend cython")
    assert trained["test_accuracy"] >= 0.98
    assert (trained["train_rows"], trained["test_rows"]) == (60_000, 10_000)


@needs_mnist
@pytest.mark.parametrize("preset", ["accurate", "best"])
def test_a_preset_trains_on_distorted_images(result, preset):
    trained = result(f"train mnist --preset {preset} --hidden 16 --epochs 1 --validation 0.9")
    settings, data = replace(RECIPES["mnist"].presets[preset], epochs=1), datasets.load_mnist()

    def loss(settings):
        net = fastnet.Network([784, 16, 10], input_scale=data.input_scale)
        return net.fit(data.X_train[:6000], data.y_train[:6000], **settings.fit_options()).loss

    assert trained["loss"] == loss(settings) > loss(replace(settings, distortion=None))


def test_a_report_changes_no_weight_and_shows_the_run(result):
    line = "train --epochs 3 --dropout 0.1 --validation 0.2"
    result(f"{line} --out plain")
    trained = result(f"{line} --out watched --report <b>.HTML")
    assert np.array_equal(fastnet.load("plain").parameters, fastnet.load("watched").parameters)
    page = Path(trained["report"]).read_text("utf-8")
    assert f"288 rows</dt><dd>{trained['validation_accuracy']:.2%}" in page
    assert "<dt>Dropout</dt><dd>0.1</dd>" in page
    assert (page.count("<img "), page.count("<canvas ")) == (10, 1)


@pytest.mark.usefixtures("no_training")
def test_a_report_without_matplotlib_says_what_to_install(run, monkeypatch):
    monkeypatch.delitem(sys.modules, "fastnet.report", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert_fails(run("train --report page.html"), 1, "the plot extra")


@needs_mnist
def test_kesslers_results_are_met(result):
    rows = result("reproduce Kessler --threads 1 --report page.html")
    assert [(row["parameters"], row["published"]) for row in rows] == [(13065, 0.945), (6441, 0.92)]
    page = html.unescape(Path("page.html").read_text("utf-8"))
    for row in rows:
        assert row["published"] <= row["measured"] < 0.98
        assert f"<td>{row['name']}</td><td>{row['published']:.2%}</td>" in page
    assert f"<dd>{rows[0]['measured']:.2%}</dd>" in page


@needs_mnist
def test_nielsens_quadratic_rows_are_the_best_of_three_runs(result, monkeypatch):
    monkeypatch.setattr(published.Nielsen, "epochs", 1)
    monkeypatch.setitem(published.EXPERIMENTS, "nielsen", published.EXPERIMENTS["nielsen"][::6])
    quadratic, other = result("reproduce nielsen")
    assert (len(set(quadratic["runs"])), len(other["runs"])) == (3, 1)
    assert quadratic["measured"] == max(quadratic["runs"])
    assert (quadratic["scored_on"], other["scored_on"]) == ("test", "validation")


@needs_mnist
def test_a_digit_that_was_never_learnt_is_explained(run, monkeypatch):
    class Saturated(published.Nielsen):
        epochs = 1

        def network(self, *arguments):
            network = super().network(*arguments)
            network.biases[-1][4] = -100
            return network

    experiment = Saturated((30,), "quadratic", "scaled", 3.0, 0, 0.95, "test")
    monkeypatch.setitem(published.EXPERIMENTS, "nielsen", [experiment])
    assert "never learnt 4." in run("reproduce nielsen").out


def test_without_out_nothing_is_saved_and_it_says_so(run, tmp_path):
    done = run("train --epochs 1")
    assert (done.status, done.err) == (0, "")
    assert done.out.splitlines()[-1].startswith("Nothing was saved")
    assert not list(tmp_path.iterdir())


def test_the_saved_model_earns_the_printed_score(run, tmp_path):
    done = run("train --epochs 1 --out [b]{0}.safetensors")
    (path,), data = tmp_path.iterdir(), load_digits()
    accuracy = np.mean(fastnet.load(path).predict(data.X_test) == data.y_test)
    assert f"{accuracy:.2%}" in done.out
    assert done.out.endswith("Saved to [b]{0}.safetensors\n")


@pytest.mark.parametrize(
    ("line", "optimizer"),
    [
        ("--optimizer sgd --momentum 0.5", fastnet.SGD(0.1, 0.5)),
        ("--optimizer Adam --learning-rate 0.002", fastnet.Adam(0.002)),
        ("--weight-decay 0.3", fastnet.AdamW(0.01, weight_decay=0.3)),
    ],
)
def test_options_train_exactly_as_the_library_does(result, line, optimizer):
    trained = result(
        f"train --out model --hidden 12,9 --activation leaky-relu --epochs 2 --batch-size 50 {line}"
        " --schedule cosine --l2 0.001 --dropout 0.2 --label-smoothing 0 --dtype float64 --seed 7"
        " --backend numpy --threads 3"
    )
    data = load_digits()
    made = {"dtype": "float64", "input_scale": 1 / 16, "backend": "numpy", "seed": 7}
    fitted = {"epochs": 2, "batch_size": 50, "schedule": "cosine", "l2": 0.001, "dropout": 0.2}
    net = fastnet.Network([64, 12, 9, 10], "leaky_relu", **made)
    history = net.fit(data.X_train, data.y_train, optimizer=optimizer, **fitted)
    assert np.array_equal(fastnet.load("model").parameters, net.parameters)
    assert (trained["backend"], trained["threads"], trained["loss"]) == ("numpy", 3, history.loss)


def test_no_hidden_layer(result):
    assert result("train --hidden none --epochs 1")["sizes"] == [64, 10]


def test_patience_stops_on_the_held_out_rows(result):
    trained = result("train --validation 0.2 --patience 2 --schedule constant --epochs 99 --out m")
    data = load_digits()
    correct = fastnet.load("m").predict(data.X_train[1150:]) == data.y_train[1150:]
    assert trained["train_rows"] == 1150
    assert trained["epochs"] == trained["best_epoch"] + 2
    assert trained["validation_accuracy"] == correct.mean()


def test_compiling_is_announced_and_not_counted_as_training(result, run, monkeypatch):
    clock = SimpleNamespace(hours=0, real=time.perf_counter)

    class Slow(backends.NumpyBackend):
        """A stand-in for Numba, whose first use moves the clock on by an hour."""

        name = "numba"

        def prepare_forward(self, *arguments):
            clock.hours = 1
            return super().prepare_forward(*arguments)

        def trainer(self, *arguments):
            clock.hours = 1
            return super().trainer(*arguments)

    monkeypatch.setitem(backends.BACKENDS, "numba", Slow)
    monkeypatch.setattr(time, "perf_counter", lambda: clock.real() + 3600 * clock.hours)
    trained = result("train --backend numba --epochs 1")
    assert trained["seconds"] < 3600 <= trained["compile_seconds"]
    assert "Compiling" in run("train --backend numba --epochs 1").out


@pytest.mark.usefixtures("no_training")
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("trian", "Did you mean 'train'"),
        ("train cifar", "'digits', 'mnist', 'fashion-mnist'; got 'cifar'"),
        ("train --colour", "--colour"),
        ("train --epochs 0", "--epochs must be an integer of at least 1"),
        ("train --epochs many", "Invalid value for '--epochs'"),
        ("train --seed -1", "--seed must be"),
        ("train --threads 0", "--threads must be"),
        ("train --learning-rate nan", "--learning-rate must be a finite number"),
        ("train --dropout 1", "--dropout must be at least 0 and below 1"),
        ("train --activation gelu", "--activation must be one of"),
        ("train --backend cuda", "--backend must be one of"),
        ("train --hidden 10,0", "--hidden must be widths"),
        ("train --hidden 10x10", "--hidden must be widths"),
        ("train --hidden 99999,99999", "the limit is"),
        ("train --momentum 0.5", "--momentum needs --optimizer sgd"),
        ("train --optimizer sgd --weight-decay 0.1", "--weight-decay needs --optimizer adamw"),
        ("train --patience 3", "--patience needs --validation"),
        ("train --validation 0.0001", "holds out none or all of 1,438 rows"),
        ("train mnist --preset slow", "--preset must be one of"),
        ("train Fashion_MNIST --preset best", "--preset for fashion-mnist must be one of 'fast'"),
        ("train --report model.safetensors", "--report must name a file that ends in .html"),
        ("train --report absent/page.html", "cannot write --report absent/page.html"),
        ("train --report a.html --out ./a.html", "--out and --report must be different files"),
        ("reproduce lecun", "'kessler', 'nielsen'; got 'lecun'"),
        ("reproduce kessler --report absent/page.html", "cannot write --report"),
        ("train --out .", "--out must name a file"),
        ("train --out absent/model", "cannot write --out absent/model"),
        pytest.param("train --out " + "x" * 300, "cannot write --out", id="long name"),
    ],
)
def test_misuse_is_refused_in_one_line_before_training(run, line, cause):
    assert_fails(run(line), 2, cause)


def test_a_name_cannot_break_or_style_a_message(run):
    assert_fails(run("train --out", "a\n\x1b[31m/model"), 2, r"a\n\x1b[31m/model")


def test_divergence_leaves_an_old_model_whole(run, tmp_path):
    (tmp_path / "model").write_text("old")
    assert_fails(run("train --learning-rate 1e20 --out model"), 1, "diverged in epoch 1")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_missing_data_is_named(run, monkeypatch, tmp_path):
    (tmp_path / "mnist").mkdir()
    monkeypatch.setenv("FASTNET_DATA", str(tmp_path))
    assert_fails(run("train mnist"), 1, "has no train-images-idx3-ubyte.gz")


@pytest.mark.usefixtures("no_numba")
def test_a_missing_backend_says_how_to_get_it(run):
    assert_fails(run("train --backend numba"), 1, "install the [jit] extra")


def test_info_matches_the_library(result, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    info = result("info")
    usable = [name for name, backend in info["backends"].items() if backend["available"]]
    assert usable == fastnet.available_backends()
    assert (info["backend"], info["threads"]) == (usable[0], 1)
    assert info["backends"]["cython"]["instruction_set"] in ("baseline", "avx2", "avx512")


@pytest.mark.usefixtures("no_numba")
def test_info_explains_a_missing_backend_even_if_it_is_the_chosen_one(run, monkeypatch):
    monkeypatch.setenv("FASTNET_BACKEND", "numba")
    done = run("info")
    assert done.status == 0
    assert "numba   missing: install the [jit] extra" in done.out
    assert "FASTNET_BACKEND names one that is missing" in done.out


def test_the_progress_bar_changes_no_result(run, result, monkeypatch):
    piped = result("train --epochs 5 --dropout 0.1")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    done = run("train --epochs 5 --dropout 0.1 --json")
    assert json.loads(done.out)["loss"] == pytest.approx(piped["loss"], rel=1e-12)


def test_ctrl_c_at_the_progress_bar_stops_training_and_saves_nothing(tmp_path):
    screen, terminal = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "fastnet", "train", "--epochs", "30000", "--out", "model"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        # A shell that runs the tests in the background makes them ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        with os.fdopen(screen, "rb", 0) as output, suppress(OSError):  # Linux's end of file.
            while chunk := output.read(4096):
                if b"/30000" not in shown and b"/30000" in shown + chunk:
                    process.send_signal(signal.SIGINT)
                shown += chunk
        assert process.communicate(timeout=60)[0] == b""
    assert process.returncode == 130
    assert b"Traceback" not in shown
    assert not list(tmp_path.iterdir())
