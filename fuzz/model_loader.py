"""Fuzz fastnet.load: it returns a model that can be run, or raises ModelFileError.

python fuzz/model_loader.py -max_total_time=600 -rss_limit_mb=1024
"""

import contextlib
import copy
import json
import sys
import tempfile
import warnings
from pathlib import Path

import atheris
import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

with atheris.instrument_imports(include=["fastnet"]):
    import fastnet.estimators
    import fastnet.tables
    from fastnet import loading, model_file

ODD = [None, True, -1, 0, 1, 2, 2**31, 2**63, 10**400, -0.5, 1e308, float("nan"), "", "x", [], {}]
TYPES = ["f2", "f4", "f8", "i8", "u4", "u1", "?"]


def stored(path):
    with safe_open(path, "numpy") as file:
        names = file.keys()
        tensors = {name: file.get_tensor(name) for name in names}
        return path.read_bytes(), json.loads(file.metadata()["description"]), tensors


MODELS = [stored(p) for p in sorted(Path(__file__).parents[1].glob("tests/models/*.safetensors"))]


def slots(value):
    """Yield each container in a description, with each of its keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def with_bytes_changed(contents, source):
    contents = bytearray(contents)
    while source.remaining_bytes():
        start = source.ConsumeIntInRange(0, len(contents))
        length, new = (source.ConsumeIntInRange(0, 8) for _ in range(2))
        contents[start : start + length] = source.ConsumeBytes(new)
    return bytes(contents)


def with_meaning_changed(description, tensors, source):
    """Return a file whose checksum is right, since a mutation would otherwise get no further."""
    description, tensors = copy.deepcopy(description), dict(tensors)
    for _ in range(source.ConsumeIntInRange(1, 3)):
        places, name = list(slots(description)), source.PickValueInList(sorted(tensors))
        (holder, key), (other, other_key) = (source.PickValueInList(places) for _ in range(2))
        match source.ConsumeIntInRange(0, 6):
            case 0:
                del holder[key]
            case 1:
                holder[key] = copy.deepcopy(source.PickValueInList(ODD))
            case 2:
                holder[key] = copy.deepcopy(other[other_key])
            case 3:
                holder[key] = source.ConsumeUnicode(12)
            case 4:
                holder[key] = source.ConsumeInt(source.ConsumeIntInRange(1, 9))
            case 5:
                shape = source.ConsumeIntListInRange(source.ConsumeIntInRange(0, 3), 0, 9)
                tensors[name] = np.ones(shape, source.PickValueInList(TYPES))
            case 6:
                del tensors[name]
    text = json.dumps(description)
    checksum = model_file._checksum(text, tensors)
    return save(tensors, {"fastnet_format": "1", "description": text, "crc32": checksum})


def one_input(data):
    source = atheris.FuzzedDataProvider(data)
    contents, description, tensors = source.PickValueInList(MODELS)
    match source.ConsumeIntInRange(0, 7):
        case 0:
            PATH.write_bytes(source.ConsumeBytes(len(data)))
        case 1:
            PATH.write_bytes(with_bytes_changed(contents, source))
        case _:
            PATH.write_bytes(with_meaning_changed(description, tensors, source))
    try:
        model = fastnet.load(PATH)
    except fastnet.ModelFileError:
        return
    parts = loading.parts(model)
    with contextlib.suppress(ValueError):
        outputs = parts.network.forward(np.ones((2, parts.network.sizes[0])))
        parts.values(outputs) if parts.classes is None else parts.classes[parts.choices(outputs)]
    for feature in parts.preparation.features if parts.preparation else ():
        if feature.kind == "category":
            assert -1 <= feature.place("red") < feature.width


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        PATH = Path(folder, "model")
        atheris.Setup(sys.argv, one_input)
        atheris.Fuzz()
