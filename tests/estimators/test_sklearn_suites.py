"""scikit-learn's own checks and tests, run on fastnet's estimators."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from sklearn.utils import estimator_checks

from fastnet import MLPClassifier, MLPRegressor

PRIVATE_CASES = [
    "test_fit",
    "test_gradient",
    "test_learning_rate_warmstart",
    "test_adaptive_learning_rate",
    "test_n_iter_no_change",
    "test_n_iter_no_change_inf",
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@estimator_checks.parametrize_with_checks([MLPClassifier(), MLPRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("estimator", [MLPClassifier, MLPRegressor])
def test_column_names_check(estimator):
    estimator_checks.check_dataframe_column_names_consistency(estimator.__name__, estimator())


def test_the_public_cases_of_its_test_mlp(tmp_path):
    path = os.pathsep.join([str(Path(__file__).parent), *filter(None, sys.path)])
    (tmp_path / "pytest.ini").touch()
    arguments = ["-p", "sklearn_names", "-p", "no:cacheprovider", "--junitxml=results.xml"]
    arguments += ["-c", "pytest.ini", "--pyargs", "sklearn.neural_network.tests.test_mlp"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *arguments],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    cases = list(ElementTree.parse(tmp_path / "results.xml").iter("testcase"))
    not_passed = [case.get("name") for case in cases if len(case)]
    assert set(not_passed) <= set(PRIVATE_CASES), run.stdout
    assert "test_gradient" in not_passed, "it ran on scikit-learn's estimators, not on fastnet's"
    assert sum(case.get("name") not in PRIVATE_CASES for case in cases) >= 53
