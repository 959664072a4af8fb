"""An online learner in a threaded service: one thread learns from feedback while others answer."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import fastnet


class Service:
    def __init__(self):
        self.learning = fastnet.Network([2, 16, 2], n_threads=1)
        self.serving = copy.deepcopy(self.learning)

    def answer(self, request):
        return self.serving.forward(request).argmax()  # Any number of threads may do this.

    def learn(self, X, y):
        self.learning.fit(X, y, optimizer=fastnet.Adam(0.02), epochs=1, batch_size=8)
        # Swap in a whole copy, so that no answer comes from weights that are half updated.
        self.serving = copy.deepcopy(self.learning)


service, random = Service(), np.random.default_rng(0)
with ThreadPoolExecutor(4) as handlers, ThreadPoolExecutor(1) as learner:
    for _ in range(50):
        requests = random.normal(size=(64, 2))
        truth = (requests[:, 0] * requests[:, 1] > 0).astype(int)
        learnt = learner.submit(service.learn, requests, truth)
        list(handlers.map(service.answer, requests))
        learnt.result()  # Raises whatever the learner did.

requests = random.normal(size=(1000, 2))
accuracy = np.mean([service.answer(row) == (row[0] * row[1] > 0) for row in requests])
print(f"The service now answers {accuracy:.1%} of new requests correctly.")
