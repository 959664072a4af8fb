"""All that the tests know of how the compiled backends plan and run a call."""

from contextlib import contextmanager

from fastnet._layout import Plan
from fastnet.backends import compiled, plan
from fastnet.backends.crowding import Crowding


def forget_plans():
    for function in vars(plan).values():
        if hasattr(function, "cache_clear"):
            function.cache_clear()


class Probe:
    """Gives even the smallest problem a team of threads, and records what then runs."""

    def __init__(self):
        self.teams = set()  # The size of each team.
        self.paths = set()  # The names of the strategies that the plans chose.
        self.filler = None  # If set, what new working memory and results start out holding.

    @classmethod
    @contextmanager
    def attached(cls, monkeypatch):
        probe = cls()
        prepare, new, run_together = (
            compiled.Call.__init__,
            compiled.Call.new,
            compiled.run_together,
        )

        def prepare_and_look(call, *arguments):
            prepare(call, *arguments)
            probe.paths |= paths_of(call.layout)
            probe.fill(call.scratch)

        def count_and_run(run, job, threads, *rest):
            probe.teams.add(threads)
            run_together(run, job, threads, *rest)

        monkeypatch.setattr(compiled.Call, "__init__", prepare_and_look)
        monkeypatch.setattr(compiled.Call, "new", lambda *arguments: probe.fill(new(*arguments)))
        monkeypatch.setattr(compiled, "run_together", count_and_run)
        monkeypatch.setattr(Crowding, "allow", lambda self, threads: threads)
        monkeypatch.setattr(plan, "WORK_PER_THREAD", 1)
        monkeypatch.setattr(plan, "STEP_WORK_PER_THREAD", 1)
        forget_plans()
        yield probe
        forget_plans()

    def fill(self, array):
        if self.filler is not None:
            array.fill(self.filler)
        return array


PATHS = {
    "unpacked weights": lambda p, layers: p.packed_count == 0,
    "several panels": lambda p, layers: any(layer.panel_count > 2 for layer in layers[1:]),
    "several slices": lambda p, layers: p.gradients and p.slices > 1,
    "several shared blocks": lambda p, layers: p.gradients and p.together,
    "one shared block": lambda p, layers: not p.gradients and p.together,
    "halved layer": lambda p, layers: any(layer.halves > 1 for layer in layers),
    "threads divide halves": lambda p, layers: any(layer.sides > 1 for layer in layers),
    "threads divide panels": lambda p, layers: any(layer.groups > 1 for layer in layers),
    "private inputs": lambda p, layers: layers[0].private_size > 0,
}


def paths_of(layout):
    lists = [record for record in layout.records if isinstance(record, list)]
    layers = next(items for items in lists if hasattr(items[0], "fan_in"))
    chosen = Plan.from_address(layout.address)
    return {name for name, is_taken in PATHS.items() if is_taken(chosen, layers)}
