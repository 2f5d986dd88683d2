import re

from tests.manual import tutorial
from tests.support.manual import ROOT


def test_the_tutorial_works_as_written_and_its_script_makes_each_picture(browser, tmp_path):
    taken = []
    tutorial.follow(browser, tmp_path, lambda name, part: taken.append(name))
    assert taken == re.findall(r"\(images/(\w+)\.png\)", (ROOT / "docs/tutorial.md").read_text())
