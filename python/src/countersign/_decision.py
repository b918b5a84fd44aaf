"""The answer to a request."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from ._command import Exit

# Approved, not approved, timed out, and still open. Any other exit status is an error.
_ANSWERS = (0, 1, 3, 4)


@dataclass(frozen=True)
class Decision:
    """It is true only if the agent may act."""

    approved: bool
    status: Literal["approved", "refused", "used", "timed_out", "waiting"]
    resolution: Literal["open", "approved", "denied", "conflict"]
    fields: dict[str, Any]
    """What to act on, with the approvers' edits put in. It is empty unless the request is approved."""
    reason: str | None
    by: list[str]
    request: str
    url: str | None
    receipt: str | None = field(repr=False)
    """What `countersign verify` checks."""

    def __bool__(self) -> bool:
        return self.approved

    def __str__(self) -> str:
        by = f" by {', '.join(self.by)}" if self.by and self.status in ("approved", "refused") else ""
        return self.status.replace("_", " ").capitalize() + by + (f": {self.reason}" if self.reason else "")

    @classmethod
    def _read(cls, ended: Exit) -> Self:
        if ended.status not in _ANSWERS:
            raise ended.error()
        try:
            answer = json.loads(ended.output)
        except ValueError:
            raise ended.error() from None
        approved = ended.status == 0 and answer["approved"] is True
        return cls(
            approved=approved,
            status=answer["status"],
            resolution=answer["resolution"],
            fields=answer["fields"] if approved else {},
            reason=answer["reason"],
            by=answer["by"],
            request=answer["request"],
            url=answer["url"],
            receipt=answer["receipt"] and json.dumps(answer["receipt"]),
        )


class Refused(Exception):
    """A gated function was not approved, and did not run."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision
