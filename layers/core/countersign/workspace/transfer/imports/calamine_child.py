"""A program that reads a workbook from standard input, and prints its sheets or one sheet's rows as JSON lines.

calamine builds a whole sheet in memory, and aborts if it cannot. A file of 1 kB can ask for gigabytes, so this runs
in a process of its own, which has a limit.
"""

import io
import json
import resource
import sys

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

MAX_BYTES = 384 * 1024 * 1024


def main(sheet_name: str | None = None) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    if sheet_name is None:
        for about in (about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet):
            in_use = (
                about.visible == SheetVisibleEnum.Visible and book.get_sheet_by_name(about.name).height > 0
            )
            print(json.dumps([about.name, in_use]))
        return
    for row in book.get_sheet_by_name(sheet_name).to_python(skip_empty_area=False, preserve_errors=True):
        print(json.dumps(row, default=lambda cell: cell.value if isinstance(cell, CellError) else str(cell)))


if __name__ == "__main__":
    main(*sys.argv[1:])
