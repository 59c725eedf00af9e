"""This module reads the JUnit XML that another program wrote."""

from pathlib import Path
from xml.etree import ElementTree

from pgregress.kinds.reported import Result, Results
from pgregress.model.verdicts import Verdict

SIZE_LIMIT = 64 << 20

_VERDICTS = {"failure": Verdict.WRONG_RESULT, "error": Verdict.UNEXPECTED_ERROR}
# Some writers give a case's result in an attribute. Any other value there counts as a failure.
_PASSED = ("", "run", "passed", "pass", "success", "ok", "completed")
_SKIPPED = ("notrun", "disabled", "skipped", "skip", "suppressed", "pending", "ignored")


def read_junit(path: Path) -> Results:
    """Read a results file, or all the .xml files in a folder. A bad one is a fault."""
    results = Results()
    files = sorted(path.rglob("*.xml")) if path.is_dir() else [path]
    try:
        if not all(file.is_file() for file in files):
            results.fail("its results are not in a regular file")
        elif sum(file.stat().st_size for file in files) > SIZE_LIMIT:
            results.fail(f"its results pass the limit of {SIZE_LIMIT >> 20} MB")
        for file in () if results.faults else files:
            _read_tree(ElementTree.fromstring(file.read_bytes()), results)
    except (ElementTree.ParseError, ValueError, LookupError, OSError) as error:
        results.fail(f"its results cannot be read as JUnit XML: {error}")
    return results


def _read_tree(root: ElementTree.Element, results: Results) -> None:
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # A namespace changes nothing.
    cases = [_result_of(case) for case in root.iter("testcase")]
    results.cases += cases
    suites = [*root.iter("testsuites"), *root.iter("testsuite")]
    # A suite can fail outside its cases, as when its set-up does.
    results.faults += (each for each in map(_suite_result, suites) if each.verdict)
    counts = (suite.get(key, "0").strip() for suite in suites for key in ("failures", "errors"))
    if any(count.strip("0") for count in counts) and not any(each.verdict for each in cases):
        results.fail("its results count a failure, and name no case that failed")


def _suite_result(suite: ElementTree.Element) -> Result:
    result = _failure_in(suite)
    result.message = f'the suite "{suite.get("name", "")}" failed: {result.message}'
    return result


def _failure_in(parent: ElementTree.Element) -> Result:
    failures = [child for child in parent if child.tag in _VERDICTS]
    if not failures:
        return Result("")
    message = failures[0].get("message", "")
    details = "\n".join("".join(each.itertext()) for each in failures).strip("\n\t ") or message
    return Result("", _VERDICTS[failures[0].tag], message=message, details=details)


def _result_of(case: ElementTree.Element) -> Result:
    result, skipped = _failure_in(case), case.find("skipped")
    result.label = ".".join(filter(None, (case.get("classname"), case.get("name"))))
    states = {case.get(key, "").lower() for key in ("status", "result")}.difference(_PASSED)
    if skipped is not None and skipped.get("type") == "todo":  # Node marks an expected failure so.
        result.verdict = None
    if not result.verdict and (unknown := states.difference(_SKIPPED)):
        result.verdict, result.message = Verdict.WRONG_RESULT, f'its status is "{min(unknown)}"'
    result.skipped = not result.verdict and (skipped is not None or bool(states))
    return result
