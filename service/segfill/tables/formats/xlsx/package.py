"""An xlsx archive whose XML parts can be changed or dropped, while the rest is copied as it is."""

import io
import posixpath
import shutil
import zipfile
from collections.abc import Iterator
from typing import IO
from urllib.parse import unquote

from lxml import etree

Element = etree._Element


class UneditableError(Exception):
    """The workbook cannot be changed safely. The message completes "since ..."."""


class Package:
    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._names = {_key(name): name for name in self._archive.namelist()}
        self._parsed: dict[str, Element] = {}

    def open(self, part: str) -> IO[bytes]:
        if part not in self._names:
            raise UneditableError("one of its parts is missing")
        return self._archive.open(self._names[part])

    def xml(self, part: str) -> Element:
        """The part's tree. Changes to it are saved."""
        if part not in self._parsed:
            with self.open(part) as file:
                self._parsed[part] = etree.parse(
                    file, etree.XMLParser(resolve_entities=False)
                ).getroot()
        return self._parsed[part]

    def links(self, part: str, kind: str) -> Iterator[tuple[Element, str]]:
        """A part's relationships of one kind, each with the part that it leads to."""
        folder, name = posixpath.split(part)
        if (links := posixpath.join(folder, "_rels", f"{name}.rels")) in self._names:
            for link in list(self.xml(links)):
                if link.get("Type", "").endswith(f"/{kind}"):
                    yield link, _key(posixpath.join("/", folder, unquote(link.get("Target", ""))))

    @property
    def content_types(self) -> Element:
        return self.xml("[content_types].xml")

    def drop(self, owner: str, kind: str) -> bool:
        """Removes the parts of one kind that another refers to; true if there were any."""
        links = list(self.links(owner, kind))
        for link, part in links:
            self._names.pop(part, None)
            remove(link)
            for entry in list(self.content_types):
                if _key(entry.get("PartName", "")) == part:
                    remove(entry)
        return bool(links)

    def save(self, file: IO[bytes], streamed: str, content: Iterator[bytes]) -> None:
        """Writes the archive, with this content for the one part that is too large for a tree."""
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as copy:
            for part, name in self._names.items():
                with copy.open(name, "w") as target:
                    if part == streamed:
                        target.writelines(content)
                    elif part in self._parsed:
                        target.write(serialised(self._parsed[part]))
                    else:
                        with self.open(part) as source:
                            shutil.copyfileobj(source, target)


def _key(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/")).lstrip("/").lower()


def serialised(root: Element) -> bytes:
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)


def remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def new_like(neighbour: Element, name: str, /, **attributes: object) -> Element:
    """A new element in the same namespace."""
    namespace, brace, _ = str(neighbour.tag).rpartition("}")
    return neighbour.makeelement(
        namespace + brace + name, {k: str(v) for k, v in attributes.items()}
    )
