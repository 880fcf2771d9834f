"""Takes a workbook and a text through each program that the document skills call."""

import subprocess
from pathlib import Path

import openpyxl
import pypdf


def run(line):
    subprocess.run(line.split(), check=True, stdout=subprocess.DEVNULL)


book = openpyxl.Workbook()
book.active.append([2, 3, "=A1+B1"])
book.save("a.xlsx")
run("soffice --headless --convert-to xlsx --outdir out a.xlsx")
Path("a.md").write_text("# 预算 Quarter")
run("pandoc a.md -o a.docx")
run("soffice --headless --convert-to pdf a.docx")
run("pdftoppm -png a.pdf page")
total = openpyxl.load_workbook("out/a.xlsx", data_only=True).active["C1"].value
print(total, *pypdf.PdfReader("a.pdf").pages[0].extract_text().split())
