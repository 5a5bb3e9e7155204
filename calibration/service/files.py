"""Keeps the ledger in step with a library folder, and a report file in step with the ledger."""

from datetime import timedelta
from pathlib import Path
from threading import Lock
from typing import Any

import structlog

import calibration
from calibration.ledger import Ledger
from calibration.library.documents import SUFFIXES
from calibration.reporting import Format, Language, render
from calibration.settings import Settings
from calibration.writing import write_whole

REPORT_FORMATS: dict[str, Format] = {".html": "html", ".md": "md", ".json": "json", ".xlsx": "xlsx"}

_REPORT_LIFE = timedelta(hours=1)  # Events mature and fall overdue with no new record.
_one_report = Lock()  # A report holds the whole ledger in memory.

log = structlog.get_logger(__name__)


def rendered_report(report_format: Format, lang: Language, **asked: Any) -> bytes:
    with _one_report:
        return render(calibration.report(**asked), report_format, lang=lang)


class LibraryFolder:
    def __init__(self, ledger: Ledger, settings: Settings, cases: Path) -> None:
        self._ledger, self._settings, self._cases = ledger, settings, cases
        self._overlay = settings.service.overlay
        self._synced: dict[Path, tuple[int, int]] | None = None

    def sync(self) -> None:
        """Sync, unless no file has changed since the last sync that succeeded."""
        paths = [self._cases, *self._cases.rglob("*"), *filter(None, [self._overlay])]
        files = {
            path: (path.stat().st_ctime_ns, path.stat().st_size)
            for path in paths
            if (path.suffix.lower() in SUFFIXES or path == self._cases) and path.exists()
        }
        if files == self._synced:
            return
        synced = calibration.sync(
            self._cases, overlay=self._overlay, db=self._ledger, settings=self._settings
        )
        self._synced = files
        log.info("synced", **vars(synced))


class ReportFile:
    def __init__(self, ledger: Ledger, settings: Settings, file: Path) -> None:
        self._ledger, self._settings, self._file = ledger, settings, file
        self._written: tuple[str, float] | None = None

    def write(self) -> None:
        """Replace the file whole, unless the one that is there is still current."""
        with self._ledger.read() as view:
            moment = (view.head_digest, view.now.timestamp() // _REPORT_LIFE.total_seconds())
        if moment == self._written and self._file.exists():
            return
        content = rendered_report(
            REPORT_FORMATS[self._file.suffix.lower()],
            self._settings.service.lang,
            db=self._ledger,
            settings=self._settings,
        )
        write_whole(self._file, content)
        self._written = moment
        log.info("report_written", file=str(self._file))
