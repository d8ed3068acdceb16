from __future__ import annotations

import re
from collections.abc import Callable, Generator, Mapping, Sequence

from . import api
from ._arguments import list_of
from ._command import Job, Listener, Result, run
from ._errors import ConflictError, UnavailableError
from ._events import watch_ports
from ._files import Files
from ._transport import Transport

Instructions = str | Callable[[str, "Box"], str]
"""Replaces a box's standard instructions, or makes others from them."""


def _check_finished(result: Mapping[str, object], what: str) -> None:
    if result.get("stillRunning"):
        raise UnavailableError(f"the {what} is taking long, and goes on; do not repeat it, and see the box's status")


class Box:
    """An isolated Linux box. Get one from Sandlot.create or Sandlot.connect."""

    id: str
    info: api.BoxDetail
    """The box as it was when it was created or connected to."""
    ephemeral: bool
    """It is stopped at the end of a with block."""
    files: Files

    def __init__(self, transport: Transport, info: api.BoxDetail, instructions: Instructions | None, *, ephemeral: bool) -> None:
        self.id, self.info, self.ephemeral, self.files = info["id"], info, ephemeral, Files(transport, info["id"])
        self._transport, self._api, self._instructions = transport, api.Operations(transport), instructions

    def exec(
        self,
        cmd: str,
        *,
        args: Sequence[str] = (),
        cwd: str = "",
        env: Mapping[str, str] | None = None,
        user: str = "",
        note: str = "",
        stdin: str = "",
        timeout: float | None = None,
        on_stdout: Listener | None = None,
        on_stderr: Listener | None = None,
    ) -> Result:
        """Runs a bash command line to its end, and never twice.

        No shell reads args, which follow cmd or are its $1, $2 and so on. After timeout seconds the command is killed.
        The listeners get its text as it comes. An exception, KeyboardInterrupt too, kills it.
        """
        command = api.Command(cmd=cmd, args=list_of("args", args), cwd=cwd, env=dict(env or {}), user=user, note=note)
        return run(self._transport, self.id, command, stdin, timeout, on_stdout, on_stderr)

    def spawn(
        self,
        cmd: str,
        *,
        args: Sequence[str] = (),
        cwd: str = "",
        env: Mapping[str, str] | None = None,
        user: str = "",
        note: str = "",
        stdin: str = "",
        timeout: float | None = None,
        ready_port: int | None = None,
        ready_timeout: float = 50,
    ) -> Job:
        """Starts a command in the background, and never twice.

        With ready_port it returns once that port listens, and raises ConflictError if it does not in ready_timeout seconds.
        """
        started = self._api.exec(
            id=self.id,
            cmd=cmd,
            args=list_of("args", args),
            cwd=cwd,
            env=dict(env or {}),
            user=user,
            note=note,
            stdin=stdin,
            timeout_sec=timeout,
            background=True,
            ready_port=ready_port,
            wait_sec=ready_timeout if ready_port else None,
        )
        job = self.job(started.get("bgId", ""))
        if started.get("ready", True):
            return job
        job.kill()
        output = started["stdout"] + started["stderr"]
        raise ConflictError(f"the command did not listen on port {ready_port}, and has been ended; its output:\n{output}")

    def job(self, job_id: str, /) -> Job:
        """Gives a job that was started earlier, by any program."""
        return Job(self._transport, self.id, job_id)

    def url(self, port: int | None = None) -> str:
        """The URL of a port; with none, of the box's web service."""
        return self.info["webUrl"] if port is None else self.info["portUrl"].replace("{port}", str(port))

    def watch_ports(self, *, timeout: float | None = None) -> Generator[api.Port, None, None]:
        """Gives each port that listens now, and then each that opens. timeout seconds with no change raise TimeoutError."""
        return watch_ports(self._transport, self.id, timeout)

    def snapshot(self, name: str | None = None) -> str:
        """Saves the whole filesystem, and gives an id for from_snapshot."""
        made = self._api.snapshot_create(id=self.id, name=name)
        _check_finished(made, "snapshot")
        return made["snapshot"]

    def fork(self, *, name: str | None = None, step: int | None = None, secrets: Sequence[str] = ()) -> Box:
        """Makes an ephemeral copy of this box, which has only the secrets that are named here."""
        made = self._api.snapshot_fork(id=self.id, name=name, step=step, secrets=list_of("secrets", secrets))
        _check_finished(made, "fork")
        return Box(self._transport, self._api.status(id=made["boxes"][0]["id"]), self._instructions, ephemeral=True)

    def status(self) -> api.Status:
        """Tells the box's state, steps and ports, without waking it."""
        return self._api.status(id=self.id)

    def instructions(self) -> str:
        """Text for the prompt of an agent that works in this box."""
        values = {"id": self.id, "portUrl": self.info["portUrl"], **self.info["caps"]}
        standard = re.sub(r"\{(\w+)\}", lambda found: str(values.get(found[1], found[0])), api.INSTRUCTIONS)
        if callable(self._instructions):
            return self._instructions(standard, self)
        return standard if self._instructions is None else self._instructions

    def stop(self) -> None:
        """Ends the box, ephemeral or not. It is safe to repeat."""
        self._api.stop(id=self.id, skip_check=True)

    def __enter__(self) -> Box:
        return self

    def __exit__(self, *_: object) -> None:
        if self.ephemeral:
            self.stop()

    def __repr__(self) -> str:
        return f"<sandlot.Box {self.id}>"
