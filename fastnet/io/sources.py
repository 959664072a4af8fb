"""Which data a path holds: a file, or a folder or zip with files for training and for testing."""

from pathlib import Path

from fastnet.io import arrays
from fastnet.io.arrays import Arrays
from fastnet.io.folders import TABLES, File, members, split_of, suffix

Source = Arrays | File  # A file is a table.


def find_sources(path: Path) -> dict[str, Source]:
    """Return the data for "train", for "test", or both. Unmarked data counts as the first."""
    files = members(path)
    if files == [path] and not arrays.is_array(path):
        return {"train": path}
    archives = [file for file in files if isinstance(file, Path) and suffix(file) == ".npz"]
    loose = [file for file in files if arrays.is_array(file)]
    found: dict[str, Source] = {**arrays.by_split(loose)} or _tables(path, files)
    if not found and len(archives) == 1:
        return find_sources(archives[0])
    if not found.keys() & {"train", "test"}:
        names = ", ".join(file.name for file in files[:8]) or "nothing"
        raise ValueError(
            f"{path} holds no table, and no arrays named as in train-images-idx3-ubyte or x_train. "
            f"It holds {names}"
        )
    return found


def source_to_score(path: Path) -> Source:
    """Return the test data if the path holds both kinds."""
    found = find_sources(path)
    return found["test"] if "test" in found else found["train"]


def files_of(source: Source) -> list[Path]:
    """Return what must not be overwritten. A zip's members are left to the zip's own path."""
    files = [*source.inputs, *source.labels] if isinstance(source, Arrays) else [source]
    return [file for file in files if isinstance(file, Path)]


def _tables(path: Path, files: list[File]) -> dict[str, Source]:
    tables = [file for file in files if suffix(file) in TABLES]
    if len(tables) < 2:
        return {"train": tables[0]} if tables else {}
    train, test = (
        [each for each in tables if split_of(each) == name] for name in ("train", "test")
    )
    if len(train) != 1 or len(test) > 1:
        names = ", ".join(file.name for file in tables[:8])
        raise ValueError(f"{path} holds several tables: name one of {names}")
    return {"train": train[0], **({"test": test[0]} if test else {})}
