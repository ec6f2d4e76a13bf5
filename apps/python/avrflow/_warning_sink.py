"""Diverts one thread's warnings to a list, which `warnings.catch_warnings` cannot do safely."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

active_sink: ContextVar[list[str] | None] = ContextVar("avrflow_warning_sink", default=None)


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    messages: list[str] = []
    token = active_sink.set(messages)
    try:
        yield messages
    finally:
        active_sink.reset(token)
