"""Watches a test's own function, of which pytest and unittest tell too little."""

from __future__ import annotations

import contextlib
import functools
import inspect
import unittest
from collections.abc import Callable, Iterator
from typing import Any

import pytest

_NO_FAILURES = (unittest.SkipTest, pytest.skip.Exception, pytest.xfail.Exception)


class BodyWatch:
    """pytest reports a failure only after every `tearDown` or finalizer, and those may crash."""

    def __init__(
        self, raised: Callable[[BaseException, str], None], ended: Callable[[], None]
    ) -> None:
        self._raised, self._ended = raised, ended
        self._last_error: BaseException | None = None
        self.never_called = False

    @contextlib.contextmanager
    def watching(self, item: pytest.Item) -> Iterator[None]:
        self.never_called = False
        with pytest.MonkeyPatch.context() as patch:
            for name in ("addError", "addFailure"):  # the item is the unittest's result
                if add := getattr(item, name, None):
                    patch.setattr(item, name, functools.partial(self._add, add))
            if isinstance(item, pytest.Function) and not _has_a_runner(item):
                self.never_called = True
                patch.setattr(item, "obj", self._watched(item.obj))
            yield
        self._last_error = None

    def watch_finalizers(self, request: pytest.FixtureRequest) -> None:
        def finalize(finalizer: Callable[[], object]) -> None:
            __tracebackhide__ = True
            try:
                finalizer()
            except (Exception, pytest.fail.Exception) as error:
                self._note(error, "teardown")
                raise

        add = request.addfinalizer
        vars(request)["addfinalizer"] = lambda finalizer: add(lambda: finalize(finalizer))

    def _watched(self, body: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(body)
        def watched(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            self.never_called = False
            try:
                returned = body(*args, **kwargs)
                _require_entered(returned)
            except (Exception, pytest.fail.Exception) as error:
                self._note(error)
                raise
            finally:
                self._ended()
            return returned

        return watched

    def _add(self, add: Callable[..., None], testcase: Any, raised: Any) -> None:
        self._note(raised[1])
        add(testcase, raised)

    def _note(self, error: BaseException, phase: str = "call") -> None:
        if error is not self._last_error and not isinstance(error, _NO_FAILURES):
            self._last_error = error
            self._raised(error, phase)


def _has_a_runner(item: pytest.Function) -> bool:
    """pytest itself fails an async function, unless a plug-in runs it."""
    if isinstance(item.instance, unittest.TestCase):
        awaits = isinstance(item.instance, unittest.IsolatedAsyncioTestCase)
        return awaits and inspect.iscoroutinefunction(item.obj)
    return inspect.iscoroutinefunction(item.obj) or inspect.isasyncgenfunction(item.obj)


def _require_entered(returned: object) -> None:
    __tracebackhide__ = True
    if inspect.iscoroutine(returned):
        returned.close()
        raise TypeError("this async test never ran: put it in an IsolatedAsyncioTestCase")
    if inspect.isgenerator(returned) or inspect.isasyncgen(returned):
        raise TypeError("this test never ran, as it is a generator: remove its `yield`")
