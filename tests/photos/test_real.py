"""Real photos. bench/test_photos.py also scores them resized, turned and so on."""

import numpy as np

from fastnet.reading import read_digits

from . import pages, real


def test_real_photos(shared_data):
    scores = [pages.score(read_digits(c.path).lines, c.lines, c.ordered) for c in real.cases()]
    assert np.mean(scores) >= 0.96


def test_mnist_images_as_they_are(mnist):
    images, labels = mnist.X_test[:20].reshape(-1, 28, 28), mnist.y_test[:20]
    right = [read_digits(image).text == str(y) for image, y in zip(images, labels, strict=True)]
    assert sum(right) >= 19
