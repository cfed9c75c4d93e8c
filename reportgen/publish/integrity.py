"""An archive's files and sums, and the check that none has changed."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec

from reportgen.errors import InputError
from reportgen.results import codec

HTML, PDF, JSON, PREDICTIONS = "report.html", "report.pdf", "report.json", "predictions.parquet"
MANIFEST, INDEX = "manifest.json", "index.html"
_FILES = (HTML, PDF, JSON, PREDICTIONS)


class _Manifest(msgspec.Struct):
    format: int
    sha256: dict[str, str]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def manifest_bytes(manifest: Any) -> bytes:
    return json.dumps(manifest, indent=2).encode() + b"\n"


def sealed(page: bytes) -> bytes:
    """The index changes with each version, so it carries its own sum, on its last line."""
    return page + f"<!-- sha256 {digest(page)} -->\n".encode()


def subfolders(folder: Path) -> list[Path]:
    """Hidden ones are drafts, or not ours."""
    return sorted(each for each in folder.glob("[!.]*") if each.is_dir())


def is_version(folder: Path) -> bool:
    return any((folder / name).exists() for name in (MANIFEST, *_FILES))


def indexed(model: Path) -> list[str]:
    page = (model / INDEX).read_text(encoding="utf-8", errors="replace") if (model / INDEX).is_file() else ""
    return [unquote(folder) for folder in re.findall(rf'href="([^"/]+)/{HTML}"', page)]


def _as_written(file: Path, expected: str | None = None) -> bytes:
    """Git may check a text file out with Windows line ends, which is no change to it."""
    content = file.read_bytes()
    untouched = file.suffix not in (".html", ".json") or digest(content) == expected
    return content if untouched else content.replace(b"\r\n", b"\n")


def _inspect(folder: Path) -> tuple[dict[str, bytes], list[tuple[Path, str]]]:
    """A version's intact files, and what is wrong with the others: "missing" or "changed"."""
    if not (folder / MANIFEST).is_file():
        return {}, [(folder / MANIFEST, "missing")]
    written = _as_written(folder / MANIFEST)
    try:
        manifest = msgspec.json.decode(written, type=_Manifest)
    except (msgspec.DecodeError, UnicodeError):
        return {}, [(folder / MANIFEST, "changed")]
    codec.check_format(manifest.format, str(folder))
    expected = [
        name for name in _FILES if name != PREDICTIONS or name in manifest.sha256 or (folder / name).exists()
    ]
    if set(expected) != set(manifest.sha256) or manifest_bytes(msgspec.to_builtins(manifest)) != written:
        return {}, [(folder / MANIFEST, "changed")]
    contents = {
        name: _as_written(folder / name, manifest.sha256.get(name))
        for name in expected
        if (folder / name).is_file()
    }
    intact = {name: content for name, content in contents.items() if digest(content) == manifest.sha256[name]}
    return intact, [
        (folder / name, "changed" if name in contents else "missing")
        for name in expected
        if name not in intact
    ]


def read_version(folder: Path) -> dict[str, bytes]:
    contents, faults = _inspect(folder)
    if faults:
        raise InputError(
            f"{folder} is not an intact archived version: {faults[0][0].name} is {faults[0][1]}."
        )
    return contents


def verify(folder: Path) -> tuple[int, list[tuple[Path, str]]]:
    """The number of versions under a root, a model's folder or a version's, and each file that is wrong."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    if is_version(folder) and not _is_model(folder) and not any(map(_is_model, subfolders(folder))):
        return 1, _inspect(folder)[1]
    models = [folder] if _is_model(folder) else [each for each in subfolders(folder) if _is_model(each)]
    if not models and any(file.is_file() for file in folder.glob("[!.]*")):
        raise InputError(f"{folder} holds no archive.")
    count, faults = 0, []
    for model in models:
        versions = sorted({*subfolders(model), *(model / name for name in indexed(model))})
        count += len(versions)
        faults += [fault for version in versions for fault in _inspect(version)[1]]
        index = _as_written(model / INDEX) if (model / INDEX).is_file() else None
        if index is None or sealed(index[: index.rfind(b"<!-- sha256")]) != index:
            faults.append((model / INDEX, "missing" if index is None else "changed"))
    return count, faults


def _is_model(folder: Path) -> bool:
    return any(map(is_version, subfolders(folder))) or is_our_index(folder / INDEX)


def is_our_index(index: Path) -> bool:
    page = index.read_bytes() if index.is_file() else b""
    return b'content="reportgen"' in page[:1000] and b"<!-- sha256" in page
