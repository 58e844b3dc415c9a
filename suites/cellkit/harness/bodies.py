"""Watches a test's own function, of which pytest and unittest tell too little."""

from __future__ import annotations

import functools
import inspect
import unittest
from collections.abc import Callable
from typing import Any

import pytest


def watch_body(item: pytest.Item, ended: Callable[[BaseException | None], None]) -> None:
    """Fail a body that was never entered, and call `ended` before a unittest's `tearDown`."""
    if not isinstance(item, pytest.Function):
        return
    body = item.obj
    if inspect.iscoroutinefunction(body) or inspect.isasyncgenfunction(body):
        # pytest itself fails such a function, unless a plug-in runs it.
        if not isinstance(item.instance, unittest.TestCase):
            return
        awaited = isinstance(item.instance, unittest.IsolatedAsyncioTestCase)
        if awaited and inspect.iscoroutinefunction(body):
            return

    @functools.wraps(body)
    def watched(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        try:
            returned = body(*args, **kwargs)
            _require_entered(returned)
        except (unittest.SkipTest, pytest.skip.Exception, pytest.xfail.Exception):
            raise
        except (Exception, pytest.fail.Exception) as error:
            ended(error)
            raise
        ended(None)
        return returned

    item.obj = watched


def _require_entered(returned: object) -> None:
    __tracebackhide__ = True
    if inspect.iscoroutine(returned):
        returned.close()
        raise TypeError("this async test never ran: put it in an IsolatedAsyncioTestCase")
    if inspect.isgenerator(returned) or inspect.isasyncgen(returned):
        raise TypeError("this test never ran, as it is a generator: remove its `yield`")
