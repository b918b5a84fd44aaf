"""A question, as the command's arguments."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal, TypedDict

from ._command import CountersignError

Level = Literal["critical", "high", "medium", "low"]


class Options(TypedDict, total=False):
    """What any request may have. Each is the flag of `countersign ask` with that name."""

    reasoning: str
    priority: Level
    risk: Level
    category: str
    url: str
    need: int | str
    """Such as 2, or "2:finance"."""
    timeout: float | str | timedelta
    """Seconds, or a time such as "2h". It is ten minutes unless it is given."""
    agent: str
    """Which of this machine's agents to be."""


@dataclass(frozen=True)
class Question:
    title: str
    fields: Mapping[str, Any]
    options: Options
    editable: Iterable[str] = ()
    attach: Mapping[str, str] = field(default_factory=dict)
    flags: Sequence[str] = ()

    @contextmanager
    def arguments(self) -> Iterator[list[str]]:
        """Fields and attachments go in files, since other users can read arguments."""
        if "probe" in self.fields:
            raise CountersignError("a field cannot be named probe, since approvers would not see it")
        with tempfile.TemporaryDirectory() as folder:
            fields = Path(folder, "fields.json")
            try:
                fields.write_text(json.dumps(dict(self.fields), allow_nan=False))
            except (TypeError, ValueError) as cause:
                raise CountersignError(f"the fields are not JSON: {cause}") from cause
            arguments = ["ask", "--json", f"--title={self.title}", f"--fields={fields}", *self.flags]
            editable = [self.editable] if isinstance(self.editable, str) else self.editable
            arguments += [f"--editable={name}" for name in editable]
            arguments += [_flag(name, value) for name, value in self.options.items() if value is not None]
            for number, (name, text) in enumerate(self.attach.items()):
                file = Path(folder, str(number), Path(name).name or "attachment")
                file.parent.mkdir()
                file.write_bytes(text.encode())
                arguments.append(f"--attach={file}")
            yield arguments


def as_agent(options: Options) -> list[str]:
    return [_flag("agent", options["agent"])] if options.get("agent") else []


def _flag(name: str, value: object) -> str:
    if name not in Options.__annotations__:
        raise TypeError(f"unexpected keyword argument {name!r}")
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        value = round(value)
    return f"--{'as' if name == 'agent' else name}={value}"
