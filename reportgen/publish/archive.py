"""Keeps each version's report in `<root>/<name>/<version>/`: whole or not at all, and never overwritten."""

import re
import secrets
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from reportgen.errors import InputError
from reportgen.files.writing import write_all, write_durably
from reportgen.isolation import quiet
from reportgen.publish import integrity
from reportgen.publish.integrity import HTML, INDEX, JSON, MANIFEST, PDF, PREDICTIONS
from reportgen.render import pdf, templating
from reportgen.render.formats import Renderer
from reportgen.render.language import Language
from reportgen.render.sections import history
from reportgen.results.report import FORMAT, Results
from reportgen.tasks.stored import decode

_DRAFT = ".draft-"
# No archiving takes a day, so an older draft was left by a process that died.
_ABANDONED_SECONDS = 24 * 3600
_UNFIT = re.compile(
    r'[\x00-\x1f\x7f/\\:*?"<>|]|^[. ]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)|^index\.html$',
    re.IGNORECASE,
)


def place(root: Path, name: str | None, version: str | None) -> Path:
    """The version's folder. Refuses what could not be archived, before the slow work."""
    if not name or not version:
        raise InputError(
            "An archived report needs a name and a version: pass name= and version= (--name, --version)."
        )
    for part in (name, version):
        if _UNFIT.search(part) or len(part.encode()) > 200:
            raise InputError(
                f"{part!r} cannot name a folder in an archive. Use letters, digits, spaces, '-', '_' "
                "and inner dots."
            )
    folder = root / name / version
    if not folder.resolve().is_relative_to(root.resolve()):
        raise InputError(f"{folder} is a link that leads out of the archive {root}.")
    if not integrity.is_our_index(index := folder.with_name(INDEX)) and index.exists():
        raise InputError(
            f"{index} was not made by reportgen, and an archive would replace it. Move it, or archive "
            f"elsewhere."
        )
    with quiet():
        pdf.engine()
    return folder


def store(
    renderer: Renderer, predictions: bytes | None, same_rows: Callable[[bytes], bool], root: Path
) -> Path:
    results = renderer.results
    folder = place(root, results.name, results.version)
    try:
        if not _holds_files(folder):
            files = {
                HTML: renderer.archival_html(INDEX, PDF),
                PDF: renderer.archival_pdf(),
                JSON: renderer.content(".json"),
            }
            _publish(folder, files | ({PREDICTIONS: predictions} if predictions else {}), renderer.t)
        # Ours, an earlier run's, or that of a run that won the race.
        stored = integrity.read_version(folder)
        if not _same(decode(stored[JSON]), results) or (
            PREDICTIONS in stored and not same_rows(stored[PREDICTIONS])
        ):
            raise InputError(
                f"{folder} already holds different results, and is never overwritten. Use a new version."
            )
        if results.version not in integrity.indexed(folder.parent):
            _write_index(folder.parent, renderer.t)
    except OSError as error:
        raise InputError(f"Cannot archive in {folder}: {error.strerror or error}.") from error
    return folder


def _holds_files(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def _same(first: Results, second: Results) -> bool:
    """The same evaluation on another day, or after an upgrade, is the same results."""
    return second == replace(
        first, date=second.date, provenance=replace(first.provenance, libraries=second.provenance.libraries)
    )


def _publish(folder: Path, files: dict[str, bytes], t: Language) -> None:
    """A draft is filled, and then renamed. A rename is atomic, and fails where a version already stands."""
    model = folder.parent
    if not (model / INDEX).exists():
        _write_index(model, t)
    for leftover in model.glob(f"{_DRAFT}*"):
        with suppress(FileNotFoundError):
            if time.time() - leftover.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(leftover)
    manifest = {
        "format": FORMAT,
        "sha256": {name: integrity.digest(content) for name, content in files.items()},
    }
    draft = model / f"{_DRAFT}{secrets.token_hex(6)}"
    try:
        draft.mkdir()
        for name, content in {**files, MANIFEST: integrity.manifest_bytes(manifest)}.items():
            write_durably(draft / name, content)
        draft.rename(folder)
    except OSError:
        if not _holds_files(folder):
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def natural_order(version: str) -> list[tuple[int, int | str]]:
    """1.10 after 1.9, and 2.0rc1 before 2.0."""
    parts = re.findall(r"[0-9]+|[^\W\d_]+", re.sub(r"^[vV](?=\d)", "", version))
    return [
        *((2, int(part)) if part.isascii() and part.isdigit() else (0, part.casefold()) for part in parts),
        (1, 0),
    ]


def _write_index(model: Path, t: Language) -> None:
    """Again, for as long as other runs add versions meanwhile, so that none is left out."""
    listed = None
    while listed != (
        listed := sorted(integrity.subfolders(model), key=lambda each: (natural_order(each.name), each.name))
    ):
        versions = {}
        for folder in listed:
            with suppress(
                OSError, InputError
            ):  # A damaged version is for `verify` to name; it blocks no new one.
                versions[folder.name] = decode((folder / JSON).read_bytes())
        with quiet():
            page = templating.render("index.html", history.context(model.name, versions, t))
        write_all({model / INDEX: integrity.sealed(page.encode())})
