import re

import pytest

from scripts.oracles import PROJECT
from tests.pipeline.run.helpers import quire


@pytest.mark.parametrize(
    "page", [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for path, section in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if section:
            headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.MULTILINE)
            assert section in [heading.replace(" ", "-") for heading in headings], f"{path}#{section}"


@pytest.mark.parametrize("job", sorted(PROJECT.glob("jobs/*.toml")), ids=lambda job: job.name)
def test_the_example_jobs_are_valid(job):
    assert "No problems" in quire("validate", job)
