"""Outputs that appear whole or not at all."""

import errno
import filecmp
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from spectralift.errors import InputError

_SIDECAR_START = b'{"spectralift":'


def check_free(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise FileExistsError(errno.EEXIST, "already exists. Use --overwrite (overwrite=True) to replace it", str(path))


def clear_leftovers(path: Path) -> None:
    """Remove what a killed writer of `path` left behind."""
    shutil.rmtree(_hidden(path), ignore_errors=True)


def _hidden(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


@contextmanager
def staged(
    path: Path, *, overwrite: bool, size: int = 0, obsolete: Sequence[Path] = (), flush: bool = False
) -> Iterator[Path]:
    """Give a hidden place to write `path` and its companion files, and move them into view on success.

    size: the bytes that will be written, to refuse at once when the disk cannot hold them.
    obsolete: companions of the old output, which go with it even if nothing takes their place.
    flush: whether to wait until it is on the disk, and give back the memory that held it.
    """
    check_free(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    hidden = _hidden(path)
    clear_leftovers(path)
    if size > (free := shutil.disk_usage(path.parent).free):
        raise InputError(f"{path} needs {size / 1e6:,.0f} MB, but its disk has {free / 1e6:,.0f} MB free.")
    with ExitStack() as cleanup:
        hidden.mkdir(exist_ok=True)
        cleanup.callback(_remove_if_empty, hidden)
        # Each writer has a folder of its own in it, so that two at once can never publish each other's half.
        stage = cleanup.enter_context(tempfile.TemporaryDirectory(dir=hidden, ignore_cleanup_errors=True))
        try:
            yield Path(stage, path.name)
            if flush:
                _flush(Path(stage))
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                error.filename = str(path)
            elif error.errno is None:  # NumPy and OpenEXR give only a text.
                raise OSError(errno.EIO, "could not be written. Its disk may be full", str(path)) from error
            raise
        _publish(Path(stage), path, overwrite, obsolete)


def _flush(stage: Path) -> None:
    for file in filter(Path.is_file, stage.rglob("*")):
        with file.open("r+b") as opened:
            os.fsync(opened)
            if hasattr(os, "posix_fadvise"):
                os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _publish(stage: Path, path: Path, overwrite: bool, obsolete: Sequence[Path]) -> None:
    # The named file goes last, so that nobody finds it before its companions.
    written = sorted(stage.iterdir(), key=lambda file: file.name == path.name)
    moves = [(file, path.with_name(file.name)) for file in written]
    for file, target in moves:
        check_free(target, overwrite or (target != path and _is_orphan(target, file)))
        if target.is_dir() and not file.is_dir():
            raise IsADirectoryError(errno.EISDIR, "is a folder, and is not replaced by a file", str(target))
    if len(written) > 1 or obsolete or any(file.is_dir() for file in written):
        # No one rename replaces these. The old ones leave first, so that old and new are never seen as a pair.
        aside = Path(tempfile.mkdtemp(dir=stage))
        leaving = dict.fromkeys([*(target for _, target in reversed(moves)), *obsolete])
        moves = [(old, aside / old.name) for old in leaving if old.exists()] + moves
    with ExitStack() as undo:
        for source, target in moves:
            source.replace(target)
            if len(moves) > 1:
                undo.callback(target.replace, source)
        undo.pop_all()


def _is_orphan(companion: Path, new: Path) -> bool:
    """Whether replacing a companion that has lost its file loses nothing: it is the same again, or our own sidecar."""
    if not (companion.is_file() and new.is_file()):
        return False
    with companion.open("rb") as file:
        return file.read(len(_SIDECAR_START)) == _SIDECAR_START or filecmp.cmp(companion, new, shallow=False)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
