"""The model file: safetensors with a JSON description. docs/saving.md specifies it."""

import json
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastnet import options, targets
from fastnet.architecture import Architecture, Array, describe
from fastnet.model import Model
from fastnet.optimizers import OPTIMIZERS

FORMAT_VERSION = 1
COUNTS = "seed", "epochs", "steps", "optimizer_steps"
EXTRA = "extra."  # Starts the name of each tensor that is not the model's own.


class ModelFileError(ValueError):
    """A file is not a whole fastnet model that this release can open."""


class Extras(NamedTuple):
    """What an object stores beside its model."""

    description: dict[str, Any]  # As JSON.
    tensors: dict[str, Array]


def write(
    path: str | os.PathLike[str], kind: str, model: Model, extras: Extras | None = None
) -> None:
    from safetensors.numpy import save

    architecture, classes, optimizer = model.architecture, model.classes, model.optimizer
    description = {
        "kind": kind,
        "architecture": architecture._asdict() | {"dtype": architecture.dtype.name},
        "classes": None if classes is None else classes.tolist(),
        "class_dtype": None if classes is None or classes.dtype.kind == "U" else classes.dtype.name,
        "flat_targets": model.flat_targets,
        "optimizer": None if optimizer is None else {"name": optimizer.name, **asdict(optimizer)},
        **{name: getattr(model, name) for name in COUNTS},
    }
    tensors = _tensors(model.snapshot())  # A copy, in case another thread is training.
    if extras is not None:
        description["extras"] = extras.description
        tensors |= {EXTRA + name: array.copy() for name, array in extras.tensors.items()}
    text = json.dumps(description)
    metadata = {
        "fastnet_format": str(FORMAT_VERSION),
        "description": text,
        "crc32": _checksum(text, tensors),
    }
    _replace_file(Path(path), save(tensors, metadata))


def read(path: str | os.PathLike[str]) -> tuple[str, Model, Extras]:
    """Return the kind of object that was stored, its model, and whatever else it stored."""
    from safetensors import safe_open

    Path(path).open("rb").close()  # For the usual errors, which name the file.
    with reporting_damage(path):
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            _check_version(path, metadata.get("fastnet_format"))
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if _checksum(metadata["description"], tensors) != metadata["crc32"]:
            raise ValueError("its checksum does not match its contents")
        description = json.loads(metadata["description"])
        extra = {name[len(EXTRA) :]: tensors[name] for name in tensors if name.startswith(EXTRA)}
        extras = Extras(description.get("extras", {}), extra)
        return description["kind"], _model(description, tensors), extras


@contextmanager
def reporting_damage(path: str | os.PathLike[str]) -> Iterator[None]:
    """Blame the file for whatever goes wrong while its contents are interpreted."""
    from safetensors import SafetensorError

    try:
        yield
    except ModelFileError:
        raise
    except SafetensorError as error:
        raise ModelFileError(f"{path} is damaged, or is not a safetensors file: {error}") from None
    except KeyError as error:
        raise ModelFileError(f"{path} is damaged: it lacks {error}") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise ModelFileError(f"{path} is damaged: {error}") from None


def _check_version(path: str | os.PathLike[str], version: str | None) -> None:
    if version is None:
        raise ModelFileError(f"{path} is a safetensors file, but not a fastnet model")
    if options.integer("its format", int(version)) > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format {version}, but this release reads formats up to {FORMAT_VERSION}: "
            f"upgrade fastnet"
        )


def _tensors(model: Model) -> dict[str, Array]:
    """Return named views of all the model's arrays."""
    weights, biases = model.architecture.split(model.parameters)
    groups = {"weights": weights, "biases": biases, "moments": list(model.moments)}
    return {f"{name}.{i}": array for name in groups for i, array in enumerate(groups[name])}


def _checksum(description: str, tensors: dict[str, Array]) -> str:
    checksum = zlib.crc32(description.encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].data, checksum)
    return f"{checksum:08x}"


def _model(description: dict[str, Any], tensors: dict[str, Array]) -> Model:
    architecture = describe(**description["architecture"])
    if architecture.parameter_count > sum(tensor.size for tensor in tensors.values()):
        raise ValueError(f"it holds too few numbers for sizes {list(architecture.sizes)}")
    model = Model(architecture, architecture.allocate(), 0, _classes(description, architecture))
    model.flat_targets = bool(description["flat_targets"])
    if description["optimizer"] is not None:
        settings = dict(description["optimizer"])
        name = options.one_of("optimizer", settings.pop("name"), OPTIMIZERS)
        model.use(OPTIMIZERS[name](**settings))
    model.seed, model.epochs, *model.counts[:] = (
        options.integer(name, description[name], 0) for name in COUNTS
    )
    for name, view in _tensors(model).items():
        if (tensors[name].shape, tensors[name].dtype) != (view.shape, view.dtype):
            raise ValueError(f"{name} should be {view.dtype} of shape {view.shape}")
        view[...] = tensors[name]
    return model


def _classes(description: dict[str, Any], architecture: Architecture) -> Array | None:
    if description["classes"] is None:
        return None
    classes = np.array(description["classes"], description["class_dtype"])
    return targets.as_classes(classes, architecture)


def _replace_file(path: Path, contents: bytes) -> None:
    """Write a file so that, whatever happens, the path holds the old contents or the new."""
    target = path.resolve()  # Write through a link, rather than over it.
    temporary = target.with_name(f".fastnet-{os.urandom(6).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            if target.is_file():
                shutil.copymode(target, temporary)
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if temporary.exists():
            temporary.unlink()
