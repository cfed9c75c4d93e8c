"""What each feature column is."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen import limits
from reportgen.errors import InputError, listed
from reportgen.inputs import identifiers
from reportgen.inputs.labels import plain
from reportgen.results.base import Label

ColumnKind = Literal["number", "category", "date", "text", "identifier", "pixel", "other"]
# A column's kind shows in so many evenly spaced rows, and looking at all of them would be slow.
INSPECTED_ROWS = 5000
# Dates that span more than three years may be birthdays.
RECENT_SECONDS = 3 * 366 * 86_400

_PERSON = (
    "customer|client|cliente|patient|paciente|user|usuario|employee|empleado|owner|titular|contact|contacto"
    "|cardholder|holder"
)
_PERSONAL_NAME = re.compile(
    rf"((first|last|full|given|family|{_PERSON}) ?)?(name|surname)"
    rf"|(nombres?)( (completo|de pila|(del? )?({_PERSON})))?|(.* )?apellidos?( .*)?"
    r"|(.* )?(password|contrasena|token|secret|api key)"
)
_KEY_NAME = re.compile(
    r"(id|uuid|dni|nif|nie|ssn|iban)( .*)?|.* (id|uuid|key|dni|nif|nie|ssn|iban)"
    r"|(.* )?(e ?mail|correo|phone|telephone|mobile|telefono|movil|tel|passport|pasaporte"
    rf"|address|direccion|domicilio|celular|cedula|ip|account|cuenta|card|tarjeta|key|clave|{_PERSON})"
    r"( (number|num|no|nr|address|electronico|bancaria))?"
)


@dataclass(frozen=True)
class Features:
    frame: pd.DataFrame = field(default_factory=pd.DataFrame)
    kinds: dict[str, ColumnKind] = field(default_factory=dict)
    model_columns: tuple[str, ...] = ()
    """The columns that the model reads, where there is one."""
    keys: tuple[str, ...] = ()
    """Those that the user named as `row_id` or `cluster`."""

    @classmethod
    def of(
        cls, frame: pd.DataFrame, model_columns: Sequence[str], known: dict[str, ColumnKind]
    ) -> "Features":
        inspected = frame.iloc[:: max(1, len(frame) // INSPECTED_ROWS)]
        kinds = {name: known.get(name) or kind_of(name, column) for name, column in inspected.items()}
        for name in (name for name, kind in kinds.items() if kind == "text"):
            longest = (
                int(frame[name].dropna().astype(str).str.len().max()) if frame[name].notna().any() else 0
            )
            limits.check(f"characters in one text of {name!r}", longest, limits.TEXT_CHARACTERS)
        return cls(
            frame, kinds, tuple(model_columns), tuple(name for name in known if known[name] == "identifier")
        )

    def named(self, *kinds: ColumnKind) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    @property
    def input(self) -> Literal["table", "text", "image"]:
        kinds = {self.kinds[name] for name in self.model_columns}
        return "image" if "pixel" in kinds else "text" if kinds == {"text"} else "table"

    def is_personal(self, name: str, column: pd.Series) -> bool:
        """Of a feature, or of a column that is only a group."""
        return (self.kinds.get(name) or kind_of(name, column.head(INSPECTED_ROWS))) == "identifier"

    def cell(self, name: str, row: int) -> Label:
        """As it is. Only the privacy gate decides how much of it a report shows."""
        value = None if self.kinds[name] == "other" else plain(self.frame[name].iloc[row])
        return float(f"{value:.7g}") if isinstance(value, float) else value


def as_floats(column: pd.Series, kind: ColumnKind) -> np.ndarray:
    """A number or date column, with NaN for what is missing. Dates become seconds."""
    if kind == "date":
        return _seconds(column)
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    elif column.dtype.kind not in "fiub":
        column = pd.to_numeric(column.astype(object), errors="coerce")
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def _seconds(dates: pd.Series) -> np.ndarray:
    dates = dates.dt.to_timestamp() if isinstance(dates.dtype, pd.PeriodDtype) else dates
    timestamps = pd.to_datetime(dates, errors="coerce", format="ISO8601", utc=dates.dtype.kind != "M")
    timestamps = timestamps.dt.tz_localize(None).to_numpy("datetime64[us]", copy=True)
    # Before pandas 3, its dates end in 2262, short of an open end such as 9999-12-31.
    if (far := np.isnat(timestamps) & dates.notna().to_numpy()).any():
        days = pa.array([str(date)[:10] for date in dates[far]])
        timestamps[far] = pc.strptime(days, "%Y-%m-%d", "s", error_is_null=True).to_numpy(
            zero_copy_only=False
        )
    return (timestamps - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def time_kind(name: str, column: pd.Series) -> ColumnKind:
    """Of the column that the user named as `time`."""
    kind: ColumnKind = "number" if column.dtype.kind in "fium" else "date"
    unread = column[np.isnan(as_floats(column, kind)) & column.notna().to_numpy()]
    if len(unread) or column.isna().all():
        raise InputError(
            f"time must be a column of dates or numbers, and {name!r} holds "
            f"{listed(unread.head(3)) or 'nothing'}. Convert it, as with pandas.to_datetime."
        )
    return kind


def kind_of(name: str, column: pd.Series) -> ColumnKind:
    values = column.dropna()
    if column.dtype.kind == "M":
        return "date"
    if column.dtype.kind == "b" or values.empty:
        return "category"
    words = words_of(name)
    if column.dtype.kind in "fium":
        return "identifier" if _is_numeric_key(words, as_floats(values, "number")) else "number"
    values = values.astype(object)
    content = pd.api.types.infer_dtype(values)
    if content in ("date", "datetime"):
        return "date"
    if content in ("floating", "decimal", "integer", "mixed-integer-float") and column.dtype != "category":
        return kind_of(name, values.astype(float))
    if not all(
        np.isscalar(value) or isinstance(value, pd.Interval | pd.Period) for value in values.iloc[:50]
    ):
        return "other"
    return _kind_of_strings(words, [text for value in values if (text := str(value).strip())])


def words_of(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    ascii_only = unicodedata.normalize("NFKD", spaced).encode("ascii", "ignore").decode()
    return " ".join(re.findall(r"[a-z]+", ascii_only.lower()))


def _is_numeric_key(words: str, values: np.ndarray) -> bool:
    if (values % 1 != 0).any():
        return False
    distinct, rows = len(np.unique(values)), len(values)
    if _KEY_NAME.fullmatch(words) and (distinct > min(50, max(2, rows / 2)) or values.min() >= 10**5):
        return True
    # Keys are of one length and end in any digit. Amounts that large are round, or vary in length.
    digits = np.floor(np.log10(abs(values).clip(1)))
    if (
        np.median(digits) >= 6
        and np.mean(digits == np.median(digits)) >= 0.85
        and np.mean(values % 100 == 0) < 0.5
    ):
        return True
    if distinct < rows or rows < 30:
        return False
    # Random values in this range would be expected to collide rows² / 2·range times, and these never do.
    return bool(rows**2 / (2 * (np.ptp(values) + 1)) >= 15)


def _kind_of_strings(words: str, values: list[str]) -> ColumnKind:
    distinct = list(dict.fromkeys(values))
    if not distinct:
        return "category"
    some = [text[:500] for text in distinct[:200]]

    def share(pattern: str | re.Pattern[str]) -> float:
        return len([text for text in some if re.fullmatch(pattern, text)]) / len(some)

    variety = len(distinct) / len(values)
    many = len(distinct) > 50 or (variety > 0.5 and len(distinct) > 2)
    if _PERSONAL_NAME.fullmatch(words) or (many and _KEY_NAME.fullmatch(words)):
        return "identifier"
    if share(r"\d{4}-\d\d-\d\d([ T][\d:.+Z-]+)?") == 1:
        return "date"
    if len(distinct) > 20 and share(r"-?(0|[1-9]\d{0,5})|-?\d+\.\d+(e-?\d+)?") >= 0.95:
        return "number"
    proper_names = share(r"[A-ZÀ-Ý][^\s\d]+(,? ((de|del|la|van|von) )*[A-ZÀ-Ý][^\s\d]*){1,4}") >= 0.8
    if share(identifiers.PRIVATE) >= 0.5 or (proper_names and many and variety >= 0.3):
        return "identifier"
    length = np.mean([len(text.split()) for text in some])
    # Long answers that repeat, as in a survey, are categories.
    if (length >= 3 and variety >= 0.3 and len(distinct) > 2) or (length >= 6 and many):
        return "text"
    return "identifier" if variety >= 0.8 and len(values) >= 20 else "category"
