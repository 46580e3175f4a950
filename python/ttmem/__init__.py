"""Device memory of Tenstorrent accelerators, from Python.

PYTEST_DONT_REWRITE: ttmem.pth may import this before pytest does, which pytest would warn of.
"""

from ttmem._installation import Error
from ttmem._profile import Measured, Measurement, measure, scope
from ttmem._queries import Failure, Holder, Report, Site, history, last_failure, report, status
from ttmem._schema import Chip, History, Holding, PastFailure, PastJob, Process, Sample, Status, Usage
from ttmem._tracker import enable, is_enabled

__all__ = [
    "Chip",
    "Error",
    "Failure",
    "History",
    "Holder",
    "Holding",
    "Measured",
    "Measurement",
    "PastFailure",
    "PastJob",
    "Process",
    "Report",
    "Sample",
    "Site",
    "Status",
    "Usage",
    "enable",
    "history",
    "is_enabled",
    "last_failure",
    "measure",
    "report",
    "scope",
    "status",
]
