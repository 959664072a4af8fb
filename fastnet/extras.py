"""The optional dependencies, and what to say when one is missing."""

from importlib.util import find_spec

MODULES = {
    "onnx": ["onnx"],
    "pdf": ["pypdfium2", "PIL"],
    "plot": ["matplotlib"],
    "tables": ["polars", "fastexcel"],
    "vision": ["cv2", "PIL"],
}


def require(extra: str, purpose: str) -> None:
    if not all(map(find_spec, MODULES[extra])):
        raise ImportError(f"{purpose} needs the {extra} extra: pip install '.[{extra}]'")
