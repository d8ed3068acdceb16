from __future__ import annotations

import builtins
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import _tar, api
from ._arguments import list_of
from ._errors import InvalidRequestError
from ._events import Watch
from ._transport import Content, Transport

_PAGE_ENTRIES = 10_000


@dataclass(frozen=True, kw_only=True)
class Downloaded:
    skipped: list[str]
    """What was left out: links that lead outside the folder, and paths that cannot be written safely."""


def _save(content: Content, local: Path) -> Downloaded:
    with content:
        if content.archive:
            return Downloaded(skipped=_tar.unpack(content, local))
        local.parent.mkdir(parents=True, exist_ok=True)
        _tar.save(content, local)
        return Downloaded(skipped=[])


def _all_entries(page: Callable[[int], api.Listing]) -> list[api.Entry]:
    listing = page(0)
    entries = listing["entries"]
    while "nextOffset" in listing:
        listing = page(listing["nextOffset"])
        entries += listing["entries"]
    return entries


class Files:
    """A box's files. A path is absolute, or relative to /work."""

    def __init__(self, transport: Transport, box_id: str) -> None:
        self._retrying, self._id = transport.retrying, box_id
        self._api, self._once = api.Operations(transport), api.Operations(transport.once())

    def read(self, path: str) -> str:
        """Gives a whole file as UTF-8 text."""
        return self.read_bytes(path).decode(errors="replace")

    def read_bytes(self, path: str) -> bytes:
        def attempt() -> bytes:
            with self._once.download(id=self._id, path=path) as content:
                if content.archive:
                    raise InvalidRequestError(f"{path} is a folder; use list or download")
                return content.readall()

        return self._retrying(attempt)

    def write(self, path: str, content: str | bytes, *, mode: int | None = None) -> None:
        """Replaces a file in one step, and makes its folders. mode is such as 0o755."""
        data = content.encode() if isinstance(content, str) else bytes(content)
        self._api.upload(data, id=self._id, path=path, mode=None if mode is None else f"{mode:o}")

    def list(self, path: str = ".") -> builtins.list[api.Entry]:
        return _all_entries(lambda offset: self._api.files_list(id=self._id, path=path, offset=offset, limit=_PAGE_ENTRIES))

    def move(self, path: str, to: str) -> None:
        self._api.files_move(id=self._id, path=path, to=to)

    def remove(self, path: str) -> None:
        """Removes a file, or a folder with all in it."""
        self._api.files_delete(id=self._id, path=path)

    def watch(
        self, path: str = ".", *, recursive: bool = False, exclude: Sequence[str] = (), timeout: float | None = None
    ) -> Watch:
        """Reports every change in a folder from now on. timeout seconds with none raise TimeoutError."""
        patterns = list_of("exclude", exclude)
        return Watch(self._api.watch(id=self._id, path=path, recursive=recursive, exclude=patterns), timeout)

    def upload(self, local: str | os.PathLike[str], path: str) -> None:
        """Copies a local file to path, or merges all of a local folder into it."""
        if os.path.isdir(local):
            with tempfile.TemporaryFile() as archive:
                _tar.pack(Path(local), archive)
                self._api.untar(archive, id=self._id, dest=path)
        else:
            with open(local, "rb") as file:
                self._api.upload(file, id=self._id, path=path, mode=f"{os.stat(local).st_mode & 0o777:o}")

    def download(self, path: str, local: str | os.PathLike[str]) -> Downloaded:
        """Copies a file to local, or merges a folder into it. Nothing is written outside local."""
        return self._retrying(lambda: _save(self._once.download(id=self._id, path=path), Path(local)))


class Workspace:
    """A /work that outlives boxes. Its files are reached here with no box."""

    key: str

    def __init__(self, transport: Transport, key: str) -> None:
        self._retrying, self.key = transport.retrying, key
        self._api, self._once = api.Operations(transport), api.Operations(transport.once())

    def list(self, path: str = ".") -> builtins.list[api.Entry]:
        return _all_entries(lambda at: self._api.workspace_browse(workspace=self.key, path=path, offset=at, limit=_PAGE_ENTRIES))

    def download(self, path: str, local: str | os.PathLike[str]) -> Downloaded:
        """Copies a file to local, or merges a folder into it; "." is the whole workspace."""
        return self._retrying(lambda: _save(self._once.workspace_download(workspace=self.key, path=path), Path(local)))

    def delete(self) -> None:
        """Deletes the workspace, which no box may be using."""
        self._api.workspace_delete(workspace=self.key)
