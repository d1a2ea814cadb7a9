"""Writes reports as JUnit XML, with a suite for each lock and a case for each step."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from tfresolve.model.machine import Computer
from tfresolve.verify.report import Report, Step

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def render(reports: Sequence[Report], computer: Computer) -> bytes:
    root = ElementTree.Element("testsuites", name="tfresolve verify")
    for report in reports:
        facts = {
            "lock-sha256": report.lock_sha256,
            "cards": ", ".join(gpu.name for gpu in computer.gpus),
            "driver": computer.driver,
            "wine": str(report.wine).lower(),
        }
        _add_suite(root, f"{report.name}/{report.platform}", report.steps, facts)
    if all(report.status == "not run" for report in reports):
        # With skipped cases alone, a dashboard would show this run as green.
        _add_suite(root, "run", [Step("any step ran", "failed", "no lock is for this machine")], {})
    ElementTree.indent(root)
    text = ElementTree.tostring(root, "unicode")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{_NOT_XML.sub("?", text)}\n'.encode()


def _add_suite(
    root: ElementTree.Element, name: str, steps: Sequence[Step], facts: dict[str, str]
) -> None:
    statuses = [step.status for step in steps]
    counts = {
        "tests": len(steps),
        "failures": statuses.count("failed"),
        "skipped": statuses.count("not run"),
    }
    suite = ElementTree.SubElement(
        root, "testsuite", {k: str(v) for k, v in counts.items()}, name=name
    )
    properties = ElementTree.SubElement(suite, "properties")
    for key, value in facts.items():
        ElementTree.SubElement(properties, "property", name=key, value=value)
    for step in steps:
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=step.name)
        if step.status == "not run":
            ElementTree.SubElement(case, "skipped", message=step.detail)
        elif step.status == "failed":
            reading = (f"cause: {f.cause}\nfix: {f.fix}" for f in step.findings)
            failure = ElementTree.SubElement(case, "failure", message=step.detail)
            failure.text = "\n".join(filter(None, [*step.output, *reading, step.hint]))
        else:
            ElementTree.SubElement(case, "system-out").text = "\n".join([step.detail, *step.output])
