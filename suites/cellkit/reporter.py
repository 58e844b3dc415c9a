"""Tells the runner what pytest is about to do, and how it went."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import paddle
import pytest

from cellkit import proof
from cellkit.cell import Cell

if TYPE_CHECKING:
    from cellkit.worker import Channel


class Reporter:
    def __init__(self, channel: Channel, orders: dict[str, Any], cell: Cell) -> None:
        self._channel = channel
        self._cell = cell
        self._device = paddle.get_device()
        self._done = set(orders["done"])
        self._only = orders["only"] and set(orders["only"])
        self._reports: list[pytest.TestReport] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> pytest.CollectReport | None:
        if collector.nodeid in self._done:  # it killed an earlier worker, or failed in one
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_make_collect_report")
    def pytest_watch_collector(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        self._channel.send("collecting", id=collector.nodeid)
        report = yield
        self._channel.send("collecting", id=None)  # what ends the process from here on is not it
        return report

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._send_result(report.nodeid, [_fault(report, "error")], None, [])
        elif report.skipped:
            self._send_result(report.nodeid, [], _skip_reason(report), [])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        everything = [item.nodeid for item in items]
        yield
        items[:] = [
            item
            for item in items
            if item.nodeid not in self._done and (self._only is None or item.nodeid in self._only)
        ]
        self._channel.send("collected", everything=everything, ids=[item.nodeid for item in items])

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._reports = []
        self._channel.send("started", id=nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        drift = proof.drift(self._cell, self._device)
        if drift:
            self._channel.send("drift", problem=f"{drift} before {item.nodeid} ran")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if call.excinfo is not None:
            report.raised = [call.excinfo.typename, _text(call.excinfo.value)]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        faults = [
            _fault(report, "failed" if report.when == "call" else "error")
            for report in self._reports
            if report.failed
        ]
        # A subtest's report has a `context`; skipping one does not skip the test.
        own = [report for report in self._reports if not hasattr(report, "context")]
        skip = next((_skip_reason(report) for report in own if report.skipped), None)
        if skip is None and not any(report.when == "call" for report in own):
            skip = "the test was set up but never called"
        properties = own[-1].user_properties if own else []
        self._send_result(nodeid, faults, skip, properties)

    def _send_result(
        self,
        nodeid: str,
        faults: list[dict[str, str]],
        skip: str | None,
        properties: list[tuple[str, object]],
    ) -> None:
        notes = {str(name): str(value) for name, value in properties}
        self._channel.send("result", id=nodeid, faults=faults, skip=skip, properties=notes)


def _text(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return "(the exception cannot be printed)"


def _fault(report: pytest.TestReport | pytest.CollectReport, outcome: str) -> dict[str, str]:
    trace = report.longreprtext
    marked = [line[1:].strip() for line in trace.splitlines() if line.startswith("E ")]
    exception, text = getattr(report, "raised", ["", marked[-1] if marked else trace])
    return {"outcome": outcome, "exception": exception, "text": text, "trace": trace}


def _skip_reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail: {report.wasxfail}"
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return reason.removeprefix("Skipped: ")
