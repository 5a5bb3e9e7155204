"""What came of handing in predictions or verdicts."""

from dataclasses import dataclass, field

from calibration.syncing import Synced


@dataclass
class Receipt:
    registered: int = 0
    duplicates: int = 0
    """Rows that were already in the ledger, and changed nothing."""
    skipped: list[str] = field(default_factory=list)
    """One message for each row that was refused."""
    warnings: list[str] = field(default_factory=list)
    recorded_at: str = ""
    dry_run: bool = False
    library: Synced | None = None
