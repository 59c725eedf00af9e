import re


def test_a_failure_deep_in_a_file_reduces_to_a_few_statements(project, checkout):
    suite = checkout / "src/test/regress"
    project.run("run", "test_setup", "window", "--suite", suite, "--pg", "15")
    deepest = project.file("window")["differences"][-1]
    assert deepest["line"] > 1000

    result = project.run(
        "reduce", f"window:{deepest['line']}", "--pg", "15", "--reference-pg", "18.3"
    )
    assert result.code == 0, result.text
    assert int(re.search(r"Reduced +to (\d+) of", result.out)[1]) < 10
    assert deepest["verdict"] in result.out
