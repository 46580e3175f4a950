"""Sizes, read and written as the ttmem command does."""

import re

PREFIXES = "KMGT"


def parse_bytes(size: int | str) -> int:
    """Bytes, or text such as 8G, 512 MiB or 1.5gb. Every unit is a power of 1024."""
    match = re.fullmatch(rf"(\d+\.?\d*|\.\d+) *(?:([{PREFIXES}])I?B?|B|BYTES?)?", str(size).strip().upper())
    if not match:
        raise ValueError(f"{size!r} is not a size; write it like 8G, 512 MiB or 1.5gb")
    return round(float(match[1]) * (1 << 10 * (PREFIXES.index(match[2]) + 1 if match[2] else 0)))


def format_bytes(size: int) -> str:
    if size < 0:
        return f"-{format_bytes(-size)}"
    if size < 1024:
        return f"{size} B"
    value, power = size / 1024, 0
    while value >= 1023.5 and power + 1 < len(PREFIXES):
        value, power = value / 1024, power + 1
    return f"{value:.{(value < 9.995) + (value < 99.95)}f} {PREFIXES[power]}iB"
