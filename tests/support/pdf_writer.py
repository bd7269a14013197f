"""Small real PDFs, written out by hand."""

PICTURE = "q 500 0 0 700 50 50 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q"


def line(text, y, *, x=72, size=10, bold=False, code=False):
    return f"BT /{'B' if bold else 'C' if code else 'R'} {size} Tf {x} {y} Td ({text}) Tj ET\n"


def pdf(*pages, encrypted=False):
    """Each page is its drawing commands: `line`s, or `PICTURE`. As bytes, they are deflated."""
    font = "<< /Type /Font /Subtype /Type1 /BaseFont /{} >>".format
    fonts = f"/R {font('Helvetica')} /B {font('Helvetica-Bold')} /C {font('Courier')}"
    resources = f"<< /Font << {fonts} >> >>"
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 612 792] >>",
    ]
    for page in pages:
        contents = f"{len(objects) + 2} 0 R"
        packing = "/Filter /FlateDecode " * isinstance(page, bytes)
        drawn = page.decode("latin-1") if packing else page
        objects += [
            f"<< /Type /Page /Parent 2 0 R /Resources {resources} /Contents {contents} >>",
            f"<< /Length {len(page)} {packing}>>\nstream\n{drawn}\nendstream",
        ]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    key = f"<{'ab' * 32}>"
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O {key} /U {key} >> /ID [<00> <00>]"
    trailer = f"<< /Size {len(objects) + 1} /Root 1 0 R {lock * encrypted} >>"
    end = f"xref\n0 {len(objects) + 1}\n{table}trailer\n{trailer}\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + end).encode("latin-1")
