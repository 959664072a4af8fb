"""The six named workloads: training, and prediction for one row and for all."""

import pytest

from fastnet.benchmark.contenders import BACKENDS, PEERS
from fastnet.benchmark.workloads import WORKLOADS

TRAINERS = [*BACKENDS, *PEERS["train"]]
PREDICTORS = [*BACKENDS, *PEERS["predict_one"]]


@pytest.mark.parametrize("name", TRAINERS)
@pytest.mark.parametrize("workload", WORKLOADS)
def test_training(side_by_side, workload, name):
    side_by_side(WORKLOADS[workload], "train", TRAINERS, name)


@pytest.mark.parametrize("name", PREDICTORS)
@pytest.mark.parametrize("workload", WORKLOADS)
@pytest.mark.parametrize("task", ["predict_one", "predict_all"])
def test_prediction(side_by_side, task, workload, name):
    side_by_side(WORKLOADS[workload], task, PREDICTORS, name)
