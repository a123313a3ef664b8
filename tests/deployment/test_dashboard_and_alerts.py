"""The Grafana dashboard and the console's alert rules, on a real Prometheus that scrapes the demo."""

import json
import math
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from string import Template

import pytest
import requests
import yaml

from tests.activity.servers import scraping, serving
from tests.harness import Console
from tests.servers import eventually, require

HERE = Path(__file__).parent
MONITORING = HERE.parents[1] / "deploy" / "monitoring"
DASHBOARD = json.loads((MONITORING / "grafana-dashboard.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"]}
[GROUP] = yaml.safe_load((MONITORING / "console-rules.yml").read_text())["groups"]
RULES = {rule["alert"]: rule for rule in GROUP["rules"]}
WELL = {
    "Figures": "Up to date",
    "Loops": "None quiet",
    "Cluster": "No fault",
    "Pause": "Not paused",
    "Health brake": "Off",
    "Webhooks": "None failing",
}


class Prometheus:
    """Is asked as Grafana would ask it."""

    def __init__(self, url):
        self.url, self.variables = url, {}
        for variable in DASHBOARD["templating"]["list"]:
            if variable["type"] == "query":
                series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
                [value] = {it["metric"].get(label, "") for it in self.ask(series)}
                self.variables[variable["name"]] = value

    def ask(self, query, route="query", **more):
        asked = {"query": Template(query).substitute(self.variables), **more}
        answer = requests.get(f"{self.url}/api/v1/{route}", asked, timeout=60).json()
        assert answer["status"] == "success", (query, answer)
        return answer["data"]["result"]

    def latest(self, target):
        """Return the value that each of a target's series has now."""
        if target["instant"]:
            return [float(it["value"][1]) for it in self.ask(target["expr"])]
        now = time.time()
        found = self.ask(target["expr"], "query_range", start=now, end=now, step=1)
        return [float(it["values"][-1][1]) for it in found]

    def drawn(self):
        return {title for title, panel in PANELS.items() if any(map(self.latest, panel["targets"]))}

    def tile(self, title):
        [value] = self.latest(*PANELS[title]["targets"])
        [words] = PANELS[title]["fieldConfig"]["defaults"]["mappings"]
        return words["options"][f"{value:g}"]["text"]

    def alerts(self):
        return {name for name, rule in RULES.items() if self.ask(rule["expr"])}


@contextmanager
def watching(address, token="none", **labels):
    job = {"job_name": "racks", "scrape_interval": "1s", "authorization": {"credentials": token}}
    with scraping(json.dumps(job | {"static_configs": [{"targets": [address], "labels": labels}]})) as url:
        yield Prometheus(url)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Console(tmp_path_factory.mktemp("dashboard")) as console:
        console.start("demo", "--racks", "2")
        yield console


def metrics_of(demo):
    login = {"Authorization": f"Bearer {demo.printed('Token')}"}
    return requests.get(f"{demo.url}/metrics", headers=login, timeout=60).text


def test_each_alert_fires_when_it_should():
    cases = HERE / "console_rules_test.yml"
    for arguments in (["check", "rules", MONITORING / "console-rules.yml"], ["test", "rules", cases]):
        subprocess.run([require("promtool"), *arguments], check=True, timeout=90)

    assert set(re.findall(r'alertname="(\w+)"', cases.read_text())) == set(RULES)
    assert all(set(rule["labels"]) == {"severity"} for rule in RULES.values())


@pytest.mark.parametrize("panel", PANELS.values(), ids=list(PANELS))
def test_a_panel_does_not_fill_a_gap_with_an_older_value(panel):
    drawing = panel["fieldConfig"]["defaults"]
    assert drawing["noValue"] == "Unknown"
    if "reduceOptions" in panel["options"]:
        assert all(target["instant"] for target in panel["targets"])
    else:
        assert drawing["custom"]["spanNulls"] is False


@pytest.mark.slow
def test_the_demo_fills_every_panel_and_has_all_that_the_rules_read(demo):
    targets = [target for panel in PANELS.values() for target in panel["targets"]]
    queries = " ".join(it["expr"] for it in [*targets, *RULES.values()])

    with watching(demo.url.removeprefix("http://"), demo.printed("Token")) as prometheus:

        def is_full_and_well():
            empty = [target["expr"] for target in targets if not prometheus.latest(target)]
            print("Empty:", empty)
            return not empty and {it: prometheus.tile(it) for it in WELL} == WELL and not prometheus.alerts()

        eventually(is_full_and_well, every_s=0.5)
        assert all(math.isfinite(value) for target in targets for value in prometheus.latest(target))
        # A misspelt name under `or`, or in a rule, would go unnoticed above.
        assert [name for name in re.findall(r"rackconsole_\w+", queries) if not prometheus.ask(name)] == []
        assert sum(prometheus.latest(*PANELS["Where the GPUs went"]["targets"])) == 2 * 72


@pytest.mark.slow
def test_figures_that_are_out_of_date_or_missing_are_not_drawn(demo):
    text = eventually(lambda: "\nrackconsole_up_to_date 1.0" in (found := metrics_of(demo)) and found)

    with serving(text) as copy, watching(copy.address, namespace="racks") as prometheus:
        eventually(lambda: prometheus.drawn() == set(PANELS))

        copy.text = copy.text.replace("\nrackconsole_up_to_date 1.0", "\nrackconsole_up_to_date 0.0")
        copy.text = copy.text.replace("\nrackconsole_cluster_quiet 0.0", "\nrackconsole_cluster_quiet 1.0")
        eventually(lambda: prometheus.tile("Figures") == "Out of date")
        assert prometheus.tile("Cluster") == "Out of touch"
        assert prometheus.drawn() == {*WELL, "Loops over time"}
        assert "RackconsoleClusterQuiet" in prometheus.alerts()

        copy.code = 503
        eventually(lambda: prometheus.alerts() == {"RackconsoleDown"})
        assert prometheus.drawn() == set()
