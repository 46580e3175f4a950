"""Device memory of Tenstorrent accelerators, from Python.

PYTEST_DONT_REWRITE: ttmem.pth may import this before pytest does, which pytest would warn of.
"""

from ttmem._installation import Error
from ttmem._tracker import enable, is_enabled
from ttmem._version import __version__ as __version__

TYPE_CHECKING = False  # Importing typing's own would take longer than all the rest.
if TYPE_CHECKING:
    from ttmem._profile import Measured, Measurement, measure, scope
    from ttmem._queries import Failure, Holder, Report, Site, history, last_failure, report, status
    from ttmem._schema import Chip, History, Holding, PastFailure, PastJob, Process, Sample, Status, Usage
    from ttmem._whatif import Advice, Fit, advise, fit
else:

    def __getattr__(name: str) -> object:
        """With the variable set, each Python imports this package as it starts, and few use it."""
        if name in __all__:
            from ttmem import _profile, _queries, _schema, _whatif

            for module in _profile, _queries, _whatif, _schema:
                for key in vars(module).keys() & __all__:
                    globals().setdefault(key, vars(module)[key])  # A test may have put its own there.
            return globals()[name]
        raise AttributeError(f"module 'ttmem' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Advice",
    "Chip",
    "Error",
    "Failure",
    "Fit",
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
    "advise",
    "enable",
    "fit",
    "history",
    "is_enabled",
    "last_failure",
    "measure",
    "report",
    "scope",
    "status",
]
