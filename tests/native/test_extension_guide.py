"""The guide for extension authors works as it is written."""

from tests.support.guides import follow


def test_the_extension_guide_ends_in_a_passing_job(project):
    follow("extension.md", project)
