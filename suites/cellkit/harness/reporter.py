"""Tells the runner what pytest is about to do, and how it went."""

from __future__ import annotations

import traceback
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from cellkit import compare, loaders, stages
from cellkit.cell import Cell
from cellkit.harness.bodies import BodyWatch
from cellkit.harness.installed import InstalledPackages
from cellkit.harness.label import Conduct, LabelWatch, off_label
from cellkit.harness.loads import LoadNotes
from cellkit.harness.raised import describe_raised
from cellkit.harness.reports import (
    fault_of,
    how_skipped,
    is_of_subtest,
    outcome_in,
    seen_in,
    skip_reason,
)
from cellkit.harness.schedule import Schedule
from cellkit.harness.selection import Selection
from cellkit.harness.withheld import WithheldWatch
from cellkit.loaders import ALL_LOADERS, FILE_LOADERS, GRADIENT, STATE_DICT

if TYPE_CHECKING:
    from cellkit.harness.channel import Channel

_RUNNER_MODULES = ("_pytest.", "pluggy.", "cellkit.harness.")


class Reporter:
    def __init__(
        self,
        channel: Channel,
        orders: dict[str, Any],
        cell: Cell,
        selection: Selection,
        schedule: Schedule,
        installed: InstalledPackages | None,
        withheld: WithheldWatch | None,
    ) -> None:
        self._channel = channel
        self._selection = selection
        self._schedule = schedule
        self._installed, self._withheld = installed, withheld
        self._label = LabelWatch(cell)
        self._body = BodyWatch(self._on_raised, lambda: self._enter("teardown"))
        self._of_fixtures: dict[object, Conduct] = {}
        self._done = set(orders["done"])
        self._only = orders["only"] and set(orders["only"])
        self._not_for_this_worker: set[str] | None = None
        self._phase = "collect"
        self._reports: list[pytest.TestReport] = []
        self._comparisons: list[compare.Comparison] = []
        self._off_label = ""
        self._has_raised = False  # and pytest has not reported it yet
        self._has_failed = False  # in this attempt at the test
        self._is_final = False  # pytest has counted that failure
        self._awaits_rerun = False
        self._plain_traces = orders["plain_traces"]
        self._loads = LoadNotes(channel, Path(orders["schedule_file"]).parent)
        loaders.observers.append(self._loads.on_load)
        stages.observers.append(self._announce)
        compare.observers.append(self._comparisons.append)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        """xdist's own processes would be neither proved nor watched."""
        if getattr(config.option, "numprocesses", None) or getattr(config.option, "tx", None):
            print("paddle-matrix runs a cell's tests in one process, so xdist is off. Use -j.")
            vars(config.option).update(numprocesses=0, dist="no", distload=False, tx=[])
        return (yield)

    # Collecting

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
            self._channel.send("fault", fault=fault_of(report, "collect"))
        if not report.passed:
            skip = skip_reason(report) if report.skipped else None
            watch = self._withheld if skip is not None else None
            withheld = watch.behind_module_skip([report.nodeid], skip or "") if watch else []
            self._channel.send("result", id=report.nodeid, skip=skip, withheld=withheld)
        if report.failed:
            print(f"\n{report.longreprtext}\n")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        yield
        others = {item.nodeid for item in items} - self._only if self._only else set()
        items[:] = [item for item in items if item.nodeid not in others]
        self._not_for_this_worker = others

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> Generator[None]:
        yield
        if self._not_for_this_worker is None:  # pytest gave up half-way
            return
        subjects = {item.nodeid: _subject(item) for item in session.items}
        only_tests = session.config.getoption("--only-test") or []
        self._channel.send(
            "collected",
            subjects=subjects,
            order=[item.nodeid for item in session.items],  # in which an id may come twice
            defined=[*self._selection.defined, *self._selection.elsewhere],
            left_out=self._selection.left_out({*subjects, *self._not_for_this_worker}, only_tests),
            only_tests=only_tests,
        )
        self._report_imports()
        if self._plain_traces:  # only now, as a module's error is read out of pytest's own style
            session.config.option.tbstyle = "native"
        self._schedule.narrow(session.items)

    # Running

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if not self._awaits_rerun:
            self._reports, self._has_failed, self._is_final = [], False, False
        self._off_label, self._phase = "", "setup"
        self._comparisons.clear()
        self._channel.send("started", id=nodeid)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self) -> Generator[None]:
        """A second set-up of a test that has failed is a plug-in's retry."""
        if self._has_failed and not self._is_final and self._channel.is_ours:
            self._channel.send("again")
            self._reports = [each for each in self._reports if each.when == "setup"]
            self._has_failed = self._has_raised = False
        self._awaits_rerun = False
        yield

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[object], request: pytest.FixtureRequest
    ) -> Generator[None, Any, Any]:
        """What a fixture did counts for every test that gets its value."""
        self._body.watch_finalizers(request)
        with self._label.recording() as self._of_fixtures[fixturedef]:
            return (yield)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        self._enter("call")
        try:
            with self._label.recording() as own:
                self._label.look()
                try:
                    with self._body.watching(item):
                        yield
                finally:
                    self._label.look()
        finally:
            used = getattr(getattr(item, "_request", None), "_fixture_defs", {}).values()
            self._off_label = off_label([own, *filter(None, map(self._of_fixtures.get, used))])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self) -> Generator[None]:
        self._enter("teardown")
        yield

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        """What is learnt goes on the report, as pytest-forked runs this in another process."""
        if call.excinfo is not None and self._plain_traces:
            _start_at_the_test(call.excinfo)
        report = yield
        if call.excinfo is not None:
            report.raised = describe_raised(call.excinfo.value, call.when)
        report.seen = {
            "passed": report.passed,  # before pytest fails it for its subtests
            "never_called": self._body.never_called,
            "off_label": self._off_label,
        }
        if call.when == "teardown":
            report.seen["largest_error"] = self._largest_error()
        if report.skipped and self._withheld:
            report.seen["withheld"] = self._withheld.behind_skip(item, skip_reason(report))
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # pytest-rerunfailures and pytest-retry have outcomes of their own for a failed attempt.
        went_wrong = not report.passed and not report.skipped
        self._awaits_rerun |= str(report.outcome) == "rerun"
        # A subtest's failure has been sent, and its test's own report would only repeat it.
        is_repeat = seen_in(report).get("passed") and any(each.failed for each in self._reports)
        self._is_final |= report.failed and not is_of_subtest(report)
        self._reports.append(report)
        if went_wrong and not is_repeat:  # at once: a crash that follows must not hide it
            self._has_failed = True
            self._channel.send("fault", fault=fault_of(report, report.when))
        if self._has_raised and not is_of_subtest(report):
            self._has_raised = False
            self._channel.send("reported")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if self._awaits_rerun:
            return
        self._loads.end_test(failed=any(report.failed for report in self._reports))
        own = [report for report in self._reports if not is_of_subtest(report)]
        last = seen_in(own[-1]) if own else {}
        self._report_imports()
        self._channel.send(
            "result",
            id=nodeid,
            note=str(dict(own[-1].user_properties if own else ()).get("note", "")),
            largest_error=last.get("largest_error"),
            off_label=last.get("off_label", self._off_label),
            **how_skipped(self._reports, last.get("never_called", self._body.never_called)),
        )
        for report in [] if self._plain_traces else self._reports:
            if report.failed:
                print(f"\n{report.longreprtext}\n")

    def _report_imports(self) -> None:
        if modules := self._installed and self._installed.from_checkout():
            self._channel.send("from_checkout", modules=modules)

    def _on_raised(self, error: BaseException, phase: str) -> None:
        if not self._channel.is_ours:  # pytest-forked's child, whose report will tell
            return
        trace = "".join(traceback.format_exception(type(error), error, error.__traceback__))
        fault = {"outcome": outcome_in(phase), "trace": trace, **describe_raised(error, phase)}
        self._has_raised = self._has_failed = True
        self._channel.send("raised", fault=fault)

    def _largest_error(self) -> float | None:
        """Of the last comparison that failed, or else of all."""
        failed = [each for each in self._comparisons if each.mismatch][-1:]
        errors = (each.largest_error for each in failed or self._comparisons)
        return max((error for error in errors if error is not None), default=None)

    def _enter(self, phase: str) -> None:
        if phase != self._phase:
            self._phase = phase
            self._announce("")

    def _announce(self, stage: str) -> None:
        if self._channel.is_ours:  # a test may load a model in a process that it forked
            self._channel.send("stage", name=stage or self._phase)


def _subject(item: pytest.Item) -> dict[str, str]:
    """What a test is about, from its parameters and its `about` marks."""
    subject = {}
    for name, value in getattr(getattr(item, "callspec", None), "params", {}).items():
        if isinstance(value, str) and value in (*ALL_LOADERS, *FILE_LOADERS, STATE_DICT, GRADIENT):
            subject["loader"] = value
        elif isinstance(value, str) and name == "dtype":
            subject["dtype"] = value
    for mark in reversed(list(item.iter_markers("about"))):
        subject.update({name: str(value) for name, value in mark.kwargs.items()})
    return subject


def _start_at_the_test(raised: pytest.ExceptionInfo[BaseException]) -> None:
    """A plain trace would open with some twenty frames of pytest's."""
    for position, entry in enumerate(raised.traceback):
        if not entry.frame.f_globals.get("__name__", "").startswith(_RUNNER_MODULES):
            raised.traceback = raised.traceback[position:]
            return
