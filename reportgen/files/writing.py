"""Writes files whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from reportgen.errors import InputError


def check_target(path: Path, inputs: Iterable[Path] = ()) -> None:
    try:
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
            raise InputError(f"Cannot write {path}: it is one of the inputs. Choose another name.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_all(contents: Mapping[Path, bytes], meanwhile: Callable[[], object] = lambda: None) -> None:
    """Every file is written beside its place first, and only then are they all moved in. If `meanwhile`
    raises in between, none is."""
    drafts: dict[Path, Path] = {}
    path = Path()
    try:
        for path, content in contents.items():
            check_target(path)
            target = path.resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            drafts[target] = draft = target.with_name(f".reportgen-{secrets.token_hex(6)}.tmp")
            write_durably(draft, content)
            if target.exists():
                shutil.copymode(target, draft)
        meanwhile()
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def write_durably(path: Path, content: bytes) -> None:
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
