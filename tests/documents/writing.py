"""Writes small PDF and Office files."""

import io

import docx
import xlsxwriter
import xlwt


def write_pdf(*pages, encrypted=False):
    """Each page is text. Its font maps each byte to any character, as the fonts of real files do."""
    codes = {char: code for code, char in enumerate(sorted(set("".join(pages)) - {"\n"}), 33)}
    pairs = " ".join(f"<{code:02x}> <{ord(char):04x}>" for char, code in codes.items())
    ranges = f"1 begincodespacerange <00> <ff> endcodespacerange {len(codes)} beginbfchar {pairs} endbfchar"
    kids = " ".join(f"{6 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] /MediaBox [0 0 600 800] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Courier /ToUnicode 4 0 R >>",
        _stream(f"begincmap {ranges} endcmap"),
        f"<< /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >>",
    ]
    for page in pages:
        lines = (f"<{bytes(map(codes.get, line)).hex()}> Tj T*" for line in page.split("\n"))
        fonts = "/Resources << /Font << /F 3 0 R >> >>"
        objects.append(f"<< /Type /Page /Parent 2 0 R {fonts} /Contents {len(objects) + 2} 0 R >>")
        objects.append(_stream(f"BT /F 8 Tf 12 TL 20 780 Td {' '.join(lines)} ET"))
    text, places = "%PDF-1.4\n", []
    for number, each in enumerate(objects, 1):
        places.append(f"{len(text):010} 00000 n \n")
        text += f"{number} 0 obj\n{each}\nendobj\n"
    trailer = f"/Size {len(objects) + 1} /Root 1 0 R {'/Encrypt 5 0 R /ID [<01> <01>]' * encrypted}"
    table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n{''.join(places)}"
    return f"{text}{table}trailer\n<< {trailer} >>\nstartxref\n{len(text)}\n%%EOF".encode()


def _stream(text):
    return f"<< /Length {len(text)} >>\nstream\n{text}\nendstream"


def write_word(text, rows=()):
    (document := docx.Document()).add_paragraph(text)
    table = document.add_table(len(rows), 2)
    for place, cell in _list_cells(rows):
        table.cell(*place).text = cell
    document.save(out := io.BytesIO())
    return out.getvalue()


def write_xlsx(rows, far_cell=None):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        sheet = book.add_worksheet("Prices")
        for place, cell in [*_list_cells(rows), *([(far_cell, 1)] if far_cell else [])]:
            sheet.write(*place, cell)
    return out.getvalue()


def write_xls(rows):
    sheet = (book := xlwt.Workbook()).add_sheet("Prices")
    for place, cell in _list_cells(rows):
        sheet.write(*place, cell)
    book.save(out := io.BytesIO())
    return out.getvalue()


def _list_cells(rows):
    return [((down, across), cell) for down, row in enumerate(rows) for across, cell in enumerate(row)]
