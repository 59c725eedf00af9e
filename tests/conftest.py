pytest_plugins = [
    "tests.support.postgres",
    "tests.support.project",
    "tests.support.golden",
    "tests.support.reviewing",
]
