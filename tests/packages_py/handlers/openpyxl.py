# /// script
# dependencies = ["openpyxl==3.1.5"]
# ///

from datetime import datetime
from typing import Any

import openpyxl
from openpyxl.styles import Font

from wasmill import Job, handler


@handler
def export_report(job: Job[Any]) -> dict[str, object]:
    workbook, path = openpyxl.Workbook(), f"{job.args['directory']}/report.xlsx"
    for index in range(100):
        workbook.active.append([f"é{index}", index * 1.5, datetime(2030, 1, 2), f"=B{index + 1}*2"])
    workbook.active["A1"].font = Font(bold=True)
    workbook.save(path)
    sheet = openpyxl.load_workbook(path).active
    return {"last_row": [str(cell.value) for cell in sheet[100]], "is_bold": sheet["A1"].font.bold}
