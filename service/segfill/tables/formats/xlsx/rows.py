"""Writes values into a sheet's rows as they stream by, so that the sheet is never held whole."""

import re
from collections.abc import Mapping
from typing import IO

from lxml import etree
from openpyxl.formula.tokenizer import TokenizerError
from openpyxl.formula.translate import Translator, TranslatorError
from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from segfill.abandonment import stop_if_abandoned
from segfill.tables.formats.xlsx.package import Element, UneditableError, new_like, remove
from segfill.tables.layout.grid import Span

Value = str | float | bool | None
Edits = Mapping[int, Mapping[int, Value]]
"""By row and column, counting from 0. Null clears a cell."""

_UNFIT_FOR_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_HAS_UNNAMED = etree.XPath("boolean(*[not(@r)])", regexp=False)
_KEEP_SPACES = "{http://www.w3.org/XML/1998/namespace}space"


def span_of(reference: str) -> Span:
    first, _, last = reference.partition(":")
    return Span(*xl_cell_to_rowcol(first), *xl_cell_to_rowcol(last or first))


def is_edited(span: Span, edits: Edits) -> bool:
    return any(column in span.columns for row in span.rows for column in edits.get(row, ()))


class RowEditor:
    def __init__(self, edits: Edits, header: int) -> None:
        self._edits, self._header = edits, header
        self._lost_formulas: dict[str | None, Translator] = {}
        """Shared formulas whose text stood in a cell that was overwritten."""
        self.overwritten_formulas = 0

    def run(self, sheet: IO[bytes], rows: IO[bytes]) -> Element:
        """Writes the edited rows, and returns the rest of the sheet."""
        parser = etree.iterparse(sheet, tag="{*}row", resolve_entities=False)
        waiting, index, inherited = sorted(self._edits, reverse=True), -1, None
        for _, row in parser:
            stop_if_abandoned()
            data = row.getparent()
            if data is None or not str(data.tag).endswith("sheetData"):
                continue  # The anchor of a button has a row too.
            index = int(row.get("r", index + 2)) - 1
            inherited = inherited or _declarations(data)
            while waiting and waiting[-1] <= index:
                if (blank := waiting.pop()) < index:  # A row with no cell need not be in the file.
                    rows.write(etree.tostring(self._edited(new_like(row, "row"), blank)))
            text = etree.tostring(self._edited(row, index), encoding="UTF-8", with_tail=False)
            for declaration in inherited:
                text = text.replace(declaration, b"", 1)
            rows.write(text)
            row.clear()
            if (previous := row.getprevious()) is not None:
                remove(previous)
        if waiting or parser.root is None:
            raise UneditableError("its rows are not in order")
        return parser.root

    def _edited(self, row: Element, index: int) -> Element:
        row.set("r", str(index + 1))
        if edits := self._edits.get(index):
            row.attrib.pop("spans", "")
            _name_cells(row, index)
            for column, value in edits.items():
                self._write(row, index, column, value)
        for formula in row.iter("{*}f"):
            self._mend(formula)
        return row

    def _write(self, row: Element, index: int, column: int, value: Value) -> None:
        name = f"{xl_col_to_name(column)}{index + 1}"
        cell = after = None
        for other in reversed(row):
            if _order(place := other.get("r")) <= _order(name):
                cell = other if place == name else None
                break
            after = other
        namespace = str(row.tag).removesuffix("row")
        if cell is not None:
            self._clear(cell)
        elif value is None:
            return
        else:
            cell = etree.SubElement(row, f"{namespace}c", r=name)
            if after is not None:
                after.addprevious(cell)
        if index == self._header and (left := cell.getprevious()) is not None:
            cell.set("s", left.get("s", "0"))
        if isinstance(value, str):
            cell.set("t", "inlineStr")
            text = etree.SubElement(etree.SubElement(cell, f"{namespace}is"), f"{namespace}t")
            text.text = _UNFIT_FOR_XML.sub(lambda unfit: f"_x{ord(unfit[0]):04X}_", value)
            if value != value.strip():
                text.set(_KEEP_SPACES, "preserve")
        elif value is not None:
            cell.set("t", "b" if isinstance(value, bool) else "n")
            etree.SubElement(cell, f"{namespace}v").text = repr(+value)

    def _clear(self, cell: Element) -> None:
        """Leaves only the cell's place and style."""
        if (formula := cell.find("{*}f")) is not None:
            self.overwritten_formulas += 1
            self._check_is_no_array(formula, alone=cell.get("r"))
            if formula.get("t") == "shared" and formula.text:
                try:
                    translator = Translator(f"={formula.text}", cell.get("r", ""))
                except TokenizerError as error:
                    raise UneditableError("a gap holds a formula that others share") from error
                self._lost_formulas[formula.get("si")] = translator
        kept = {name: value for name in ("r", "s") if (value := cell.get(name))}
        cell.clear()
        cell.attrib.update(kept)

    def _mend(self, formula: Element) -> None:
        self._check_is_no_array(formula)
        if self._lost_formulas and (lost := self._lost_formulas.get(formula.get("si"))):
            cell = formula.getparent()
            try:
                formula.text = lost.translate_formula(None if cell is None else cell.get("r"))[1:]
            except TranslatorError as error:
                raise UneditableError("a gap holds a formula that others share") from error
            formula.attrib.clear()

    def _check_is_no_array(self, formula: Element, alone: str | None = None) -> None:
        reach = formula.get("ref")
        is_array = reach and reach != alone and formula.get("t") != "shared"
        if reach and is_array and is_edited(span_of(reach), self._edits):
            raise UneditableError("a gap is part of an array formula")


def _order(name: str | None) -> tuple[int, str]:
    """Sorts the cells of one row, with whatever else it holds last."""
    return (len(name), name) if name else (99, "")


def _name_cells(row: Element, index: int) -> None:
    """Some programs leave a cell's place implied, which a new one would shift."""
    if _HAS_UNNAMED(row):
        column = -1
        for cell in row.iterchildren("{*}c"):
            column = xl_cell_to_rowcol(name)[1] if (name := cell.get("r")) else column + 1
            cell.set("r", f"{xl_col_to_name(column)}{index + 1}")


def _declarations(parent: Element) -> list[bytes]:
    """lxml would repeat these in every row."""
    names = {prefix: f"xmlns:{prefix}" if prefix else "xmlns" for prefix in parent.nsmap}
    return [f' {names[prefix]}="{uri}"'.encode() for prefix, uri in parent.nsmap.items()]
