"""junit.xml, for CI systems."""

from pathlib import PurePath

from pgregress.model.report import Report
from pgregress.render import words
from pgregress.render.cases import Case, cases
from pgregress.render.escape import for_xml, one_line
from pgregress.render.failures import plain_text


def junit_xml(report: Report) -> str:
    suite = PurePath(report.suite.campaign or report.suite.directory).stem or "pgregress"
    found = list(cases(report))
    # A run that the harness could not finish must not look green.
    errors = [
        _element(
            "testcase",
            _element("error", for_xml(str(problem)), message=problem.cause),
            classname=suite,
            name=f"harness error {number}",
        )
        for number, problem in enumerate(report.problems, 1)
    ]
    totals = {
        "tests": len(found) + len(errors),
        "failures": sum(case.failure is not None for case in found),
        "errors": len(errors),
        "time": f"{report.seconds:.3f}",
    }
    origin = words.origin(report)
    properties = "".join(_element("property", name=key, value=origin[key]) for key in origin)
    body = [_element("properties", properties), *errors, *(_case(each, suite) for each in found)]
    testsuite = _element(
        "testsuite",
        "\n" + "\n".join(body) + "\n",
        name=suite,
        skipped=sum(bool(case.excused) for case in found),
        timestamp=report.started[:19],
        **totals,
    )
    root = _element("testsuites", f"\n{testsuite}\n", name="pgregress", **totals)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{root}\n'


def _case(case: Case, suite: str) -> str:
    content = ""
    if case.failure:
        text = for_xml(plain_text(case.failure))
        content = _element("failure", text, message=case.failure.headline, type=case.file.status)
    elif case.excused:
        content = _element("skipped", message=case.excused)
    return _element(
        "testcase", content, classname=suite, name=case.name, time=f"{case.seconds:.3f}"
    )


def _element(tag: str, markup: str = "", /, **attributes: object) -> str:
    pairs = "".join(
        f' {key}="{for_xml(one_line(str(value)))}"' for key, value in attributes.items()
    )
    return f"<{tag}{pairs}>{markup}</{tag}>" if markup else f"<{tag}{pairs}/>"
