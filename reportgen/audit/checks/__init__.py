"""Every check of the audit, in the order in which they run. Its words are in each locale, under `audit`."""

from reportgen.audit.check import AuditCheck
from reportgen.audit.checks.clusters import SharedClusters
from reportgen.audit.checks.columns import Giveaway, RowNumber
from reportgen.audit.checks.copies import CopiedRows
from reportgen.audit.checks.oversampling import Oversampling
from reportgen.audit.checks.repeated_rows import RepeatedRows
from reportgen.audit.checks.seen_rows import SeenTestRows
from reportgen.audit.checks.target_encoding import TargetEncoding
from reportgen.audit.checks.time_order import TimeOrder

AUDIT_CHECKS: list[AuditCheck] = [
    Giveaway(),
    RowNumber(),
    TargetEncoding(),
    Oversampling(),
    CopiedRows(),
    SharedClusters(),
    TimeOrder(),
    SeenTestRows(),
    RepeatedRows(),
]
