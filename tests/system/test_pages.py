"""The HTML pages in a real browser, and the JSON Schemas against real output."""

import html.parser
import json
import os
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest
import simulated
import yaml
from conftest import PASS, rigcheck

DOCS = Path(__file__).parents[2] / "docs"
ATTACK = "</title></text></svg><script>document.title='owned'</script><img src=x>`<b>`\"'&"


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def in_browser(tmp_path, *command):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    (tmp_path / "page.html").write_text(rigcheck(*command, "--format", "html").stdout)
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        f"--user-data-dir={tmp_path}/browser",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    return Page(
        subprocess.run(
            ["chromium", *flags, "--dump-dom", tmp_path / "page.html"],
            capture_output=True,
            text=True,
            check=True,
            timeout=120,
        ).stdout
    )


def test_a_page_leads_with_the_verdict_and_foreign_text_stays_text(tmp_path):
    run = (
        simulated.Simulated(simulated.real_start(), hours=0.05, host=ATTACK)
        .bad_cell()
        .fault(1, workload="loader", file=ATTACK)
    )
    run.start["machine"]["firmware"]["dimms"][0] |= {"locator": ATTACK, "part_number": ATTACK}
    run.start["machine"]["gpu"]["gpus"][0]["name"] = run.start["plan"]["stages"][0]["name"] = run.start["plan"][
        "profile"
    ] = ATTACK
    folder = run.write(tmp_path / "<b>run")
    page = in_browser(tmp_path, "report", folder)
    assert (
        page.text.index("FAIL") < page.text.index("Suspect: RAM, the same cell 14 times") < page.text.index("Machine")
    )
    assert all(
        words in page.text
        for words in ("by bit of the word", "by physical address", "GPU power", "2133 MT/s, rated 3200", ATTACK)
    )
    other = simulated.Simulated(run.start, hours=0.05, mts=3200, host=ATTACK).write(tmp_path / "other")
    comparison = in_browser(tmp_path, "compare", folder, other)
    assert "<b>run" in comparison.text
    for shown in (page, comparison):
        assert "svg" in shown.tags
        assert not shown.tags & {"script", "img", "link", "a"}
        assert not shown.attributes & {"src", "href"}


def schema(name):
    return json.loads((DOCS / f"{name}.schema.json").read_text())


def test_reports_keep_to_their_schema(start, tmp_path):
    job = start("--duration", "2s", "--memory", "8M", "--only", "memory,cpu,loader")
    jsonschema.validate(job.ends(PASS), schema("report"))
    assert "PASS" in (job.out / "report.html").read_text()
    for name, folder in simulated.examples(tmp_path / "examples").items():
        report = json.loads(rigcheck("report", folder, "--json").stdout)
        jsonschema.validate(report, schema("report"))
        assert [suspect["component"] for suspect in report["suspects"]] == {
            "pass": [],
            "ram": ["ram"],
            "core": ["cpu"],
            "reset": ["power"],
            "large": ["gpu"],
        }[name]


def test_the_profile_schema_agrees_with_the_parser(tmp_path):
    for profile in json.loads(rigcheck("profiles", "--json").stdout)["profiles"]:
        jsonschema.validate(yaml.safe_load(rigcheck("profiles", profile["name"]).stdout), schema("profile"))
    for kind, settings in schema("profile")["$defs"]["workloads"]["properties"].items():
        (tmp_path / "p.yaml").write_text(json.dumps({"stages": [{"duration": "1s", "workloads": {kind: {"typo": 1}}}]}))
        assert set(rigcheck("profiles", tmp_path / "p.yaml").stderr.strip().partition("one of ")[2].split(", ")) == set(
            settings["properties"]
        )
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(yaml.safe_load((tmp_path / "p.yaml").read_text()), schema("profile"))
