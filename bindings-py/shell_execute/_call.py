"""One call's messages, and the callbacks that they are for. Nothing here waits."""

from __future__ import annotations

import codecs
import itertools
import json
import logging
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Callable, Generic, Literal, TypeVar, Union

from . import _native
from ._errors import error_of
from ._json import from_json
from ._requests import Request
from ._results import ApprovalRequest, AuditEntry

T = TypeVar("T")
Answer = Union[bool, Literal["shell", "always"]]
Approve = Callable[[ApprovalRequest], Union[Answer, Awaitable[Answer]]]
OnAudit = Callable[[AuditEntry], object]
OnProgress = Callable[[str], object]

# The same numbers are in bridge/message.h.
DONE, FAILED, APPROVE, OUTPUT, ERROR_OUTPUT, PROGRESS, CONTENT = range(7)
STREAMS: dict[int, Literal["stdout", "stderr"]] = {OUTPUT: "stdout", ERROR_OUTPUT: "stderr"}

new_id = itertools.count(1).__next__
_Decoder = codecs.getincrementaldecoder("utf-8")


@dataclass(frozen=True)
class Callbacks:
    approve: Approve | None
    on_audit: OnAudit | None
    on_progress: OnProgress | None


@dataclass
class Invocation:
    """A callback with its arguments. If there is a `call`, that waits for the answer."""

    name: str
    callback: Callable[[], object]
    call: int | None = None
    returned: object = None

    @contextmanager
    def answering(self) -> Iterator[None]:
        """Logs an exception and goes on. An interrupt is passed on. After either, the answer is no."""
        try:
            yield
        except Exception:
            logging.getLogger("shell_execute").exception("the %s callback raised an exception", self.name)
        finally:
            if self.call is not None:
                _native.answer(self.call, self._word())

    def _word(self) -> str:
        if self.name == "on_output":
            return "taken"
        if isinstance(self.returned, str) and self.returned in ("shell", "always"):
            return self.returned
        return "once" if self.returned is True else "declined"


class Call(Generic[T]):
    def __init__(self, request: Request[T], callbacks: Callbacks) -> None:
        self.id = new_id()
        self.fd = -1
        """Readable when there may be more invocations. It must then be read."""
        self.ended = False
        self.request = request
        self._callbacks = callbacks
        self._reply: dict[str, Any] = {}
        self._failure: str | None = None
        self._content: bytes | None = None
        self._decoders = {topic: _Decoder("replace") for topic in STREAMS} if request.on_output else {}

    def start(self, engine: int) -> None:
        abilities = {
            "canApprove": self._callbacks.approve is not None,
            "reportsProgress": self._callbacks.on_progress is not None,
        }
        self.fd = _native.start(self.id, engine, {**self.request.fields, **abilities})

    def stop(self) -> bool:
        """Ends the call early. Gives whether its end is worth waiting for."""
        _native.stop(self.id)
        return self.fd >= 0 and not self.request.abandonable

    def forget(self) -> None:
        _native.forget(self.id)

    def invocations(self) -> Iterator[Invocation]:
        """The callbacks to invoke for the messages that have come."""
        while not self.ended and (message := _native.take(self.id)):
            topic, body = message
            if topic == APPROVE and self._callbacks.approve:
                question = from_json(ApprovalRequest, json.loads(body))
                yield Invocation("approve", partial(self._callbacks.approve, question), self.id)
            elif topic in STREAMS:
                text = self._decoders[topic].decode(body)
                yield Invocation("on_output", partial(self._emit, text, topic), self.id)
            elif topic == PROGRESS and self._callbacks.on_progress:
                yield Invocation("on_progress", partial(self._callbacks.on_progress, body.decode()))
            elif topic == CONTENT:
                self._content = body
            elif topic == DONE:
                self._reply = json.loads(body)
                self.ended = True
            elif topic == FAILED:
                self._failure = body.decode(errors="replace")
                self.ended = True

    def last_invocations(self) -> Iterator[Invocation]:
        """The callbacks to invoke after the call has released its turn, so that they may make calls."""
        for topic, decoder in self._decoders.items():
            if rest := decoder.decode(b"", final=True):
                yield Invocation("on_output", partial(self._emit, rest, topic))
        if "entry" in self._reply and self._callbacks.on_audit:
            entry = from_json(AuditEntry, self._reply["entry"])
            yield Invocation("on_audit", partial(self._callbacks.on_audit, entry))

    def outcome(self) -> T:
        if self._failure is not None:
            raise RuntimeError(f"shell-execute failed: {self._failure}")
        if error := self._reply.get("error"):
            raise error_of(error["code"], error["message"], self.request.path)
        return self.request.read(self._reply.get("result") if self._content is None else self._content)

    def _emit(self, text: str, topic: int) -> object:
        return self.request.on_output(text, STREAMS[topic]) if text and self.request.on_output else None
