"""Keeps on disk what is slow to build and the same in every run. It never holds a user's data."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TypeVar

T = TypeVar("T")


def cached_on_disk(*libraries: str) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """The result is built again when one of the `libraries`, or the function's own module, changes."""

    def decorate(build: Callable[..., T]) -> Callable[..., T]:
        @cache
        def load(*arguments: str) -> T:
            file = None
            with suppress(Exception):  # A missing or damaged cache only costs time.
                file = _file(build, (*arguments, *map(version, libraries)))
                return pickle.loads(file.read_bytes())
            value = build(*arguments)
            if file is not None:
                with suppress(OSError):
                    with NamedTemporaryFile(dir=file.parent, delete=False) as draft:
                        pickle.dump(value, draft)
                    Path(draft.name).replace(file)
            return value

        return load

    return decorate


def _file(build: Callable[..., object], key: tuple[str, ...]) -> Path:
    from jinja2 import FileSystemBytecodeCache

    source = Path(build.__code__.co_filename).read_bytes()
    digest = hashlib.sha256(source + repr((build.__name__, key)).encode()).hexdigest()
    # The folder of the compiled templates, which Jinja makes sure that only this user can write to.
    return Path(FileSystemBytecodeCache().directory, f"reportgen-{digest[:32]}.pickle")
