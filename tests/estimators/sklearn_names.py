"""A pytest plugin that puts fastnet's estimators where scikit-learn's own tests import theirs."""

from sklearn import neural_network

import fastnet

neural_network.MLPClassifier = fastnet.MLPClassifier
neural_network.MLPRegressor = fastnet.MLPRegressor
