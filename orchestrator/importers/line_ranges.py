"""Collects line numbers into a short list of ranges, for the report of an import."""

_MOST_RANGES = 50


class LineRanges:
    def __init__(self) -> None:
        self._ranges: list[tuple[int, int]] = []
        self._not_listed = 0

    def add(self, first: int, last: int) -> None:
        """Adds a range, joining it to the one before if they touch. Line 0 is the whole file."""
        if self._ranges:
            start, end = self._ranges[-1]
            if start <= first <= end + 1:
                self._ranges[-1] = (start, max(end, last))
                return
        if len(self._ranges) >= _MOST_RANGES:
            self._not_listed += 1
        elif first:
            self._ranges.append((first, last))

    def as_suffix(self) -> str:
        """Gives what follows the file's name, such as ":3,7-9", or nothing for a whole file."""
        if not self._ranges:
            return ""
        spans = [
            f"{first}-{last}" if last > first else str(first)
            for first, last in sorted(self._ranges)
        ]
        suffix = f":{','.join(spans)}"
        if self._not_listed:
            suffix += f" and {self._not_listed:,} more lines"
        return suffix
