"""Lets reports quote the lines of a notebook's cells."""

import atexit
import contextlib
import linecache
import os
import sys
from pathlib import Path


def save_cells() -> None:
    """Jupyter names each cell as a file of a temporary folder, but writes it only for its debugger."""
    compiler = sys.modules.get("ipykernel.compiler")
    if compiler is None:
        return
    folder = Path(compiler.get_tmp_directory())
    with contextlib.suppress(OSError):  # A report without the lines is still of use.
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.lstat().st_uid != os.geteuid():
            return
        for cell in map(Path, list(linecache.cache)):
            if cell.parent == folder and not cell.exists():
                cell.write_text("".join(linecache.getlines(str(cell))), encoding="utf-8", errors="replace")
                atexit.register(_remove, cell)


def _remove(cell: Path) -> None:
    with contextlib.suppress(OSError):
        cell.unlink()
        cell.parent.rmdir()  # Succeeds after the last.
