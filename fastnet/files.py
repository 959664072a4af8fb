"""Writing a file so that, whatever happens, its path holds the old contents or the new."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def is_special(path: Path) -> bool:
    return path.exists() and not (path.is_file() or path.is_dir())


def is_same_file(one: Path, other: Path) -> bool:
    """Return whether both exist and are one file, under whatever names or links."""
    return one.exists() and other.exists() and one.samefile(other)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a new file, which takes the path's place only if the block ends without an error."""
    path = Path(path)
    if is_special(path):
        raise OSError(errno.EINVAL, "Cannot replace a device or a pipe", str(path))
    if path.exists() and not os.access(path, os.W_OK):  # A rename would not ask.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    target = path.resolve()  # Write through a link, rather than over it.
    temporary = target.with_name(f".fastnet-{os.urandom(6).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            if target.is_file():
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(temporary)):
            raise  # It is about something else that the block did.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if temporary.exists():
            temporary.unlink()
