"""MLPClassifier and MLPRegressor: scikit-learn's interface to fastnet's training loop."""

from fastnet.estimators.classifier import MLPClassifier
from fastnet.estimators.regressor import MLPRegressor

__all__ = ["MLPClassifier", "MLPRegressor"]
