"""What the chart makes of its values, and that it agrees with the plain files."""

import json
import re
import tomllib

import pytest
import yaml

from tests.deployment.chart import CHART, helm
from tests.deployment.release import ROOT

PLAIN = [*(ROOT / "deploy/kubernetes").iterdir(), *(ROOT / "deploy/monitoring").glob("*rules.yml")]
STEERS = {"manage": {"enabled": True, "jobNamespaces": ["training"]}, "steering": {"enabled": True}}
SIGN_ON = {"issuer": "https://id.example.com", "clientId": "racks", "clientSecret": {"secret": "sign-on"}}

SHOW_SETTINGS = """
import json
from django.conf import settings
print(json.dumps({"url": settings.CONSOLE_URL, **vars(settings.SIGN_ON)}, default=str))
"""


@pytest.fixture
def template(tmp_path):
    arguments = "template", "rackconsole", CHART, "--namespace=rackconsole", "--no-hooks"
    return lambda values: helm(tmp_path, *arguments, values=values)


@pytest.fixture
def render(template):
    def render(**values):
        done = template(values)
        assert done.returncode == 0, done.stderr
        return by_name(yaml.safe_load_all(done.stdout))

    return render


def by_name(objects):
    return {(item["kind"], item["metadata"]["name"]): item for item in objects}


def test_the_chart_has_true_copies_of_the_plain_files():
    """To renew them, copy deploy/kubernetes/* and deploy/monitoring/*rules.yml to the chart's files/."""
    copies = {path.name: path.read_text() for path in (CHART / "files").iterdir()}
    assert copies == {path.name: path.read_text() for path in PLAIN}


def test_the_chart_names_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "files"),
    [
        ({}, "observe"),
        ({"manage": STEERS["manage"]}, "observe manage jobs"),
        (STEERS | {"steering": {"enabled": True, "admissionPolicy": False}}, "observe manage jobs steer"),
        (STEERS, "observe manage jobs steer steer-policy"),
    ],
)
def test_it_grants_just_what_the_plain_files_do(render, values, files):
    plain = {}
    for name in files.split():
        for key, item in by_name(
            yaml.safe_load_all((ROOT / f"deploy/kubernetes/{name}.yaml").read_text())
        ).items():
            item["metadata"] |= {"namespace": "training"} if name == "jobs" else {}
            plain[key] = item
    del plain["Namespace", "rackconsole"]
    others = "Deployment", "Service", "Secret", "PersistentVolumeClaim"
    granted = {key: item for key, item in render(**values).items() if item["kind"] not in others}
    for item in granted.values():
        del item["metadata"]["labels"]
    assert granted == plain


@pytest.mark.slow
def test_prometheus_gets_the_plain_rules_and_finds_the_service(render):
    monitoring = {"consoleRules": True, "gpuRules": True, "serviceMonitor": {"enabled": True}}
    made = render(monitoring=monitoring | {"labels": {"release": "prometheus"}})
    rules, monitor, service = (
        made[kind, "rackconsole"] for kind in ["PrometheusRule", "ServiceMonitor", "Service"]
    )
    plain = [yaml.safe_load(path.read_text()) for path in sorted(PLAIN) if path.suffix == ".yml"]
    assert rules["spec"]["groups"] == [group for file in plain for group in file["groups"]]
    assert rules["metadata"]["labels"]["release"] == monitor["metadata"]["labels"]["release"] == "prometheus"
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["spec"]["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]


@pytest.mark.slow
def test_the_examples_in_the_docs_work_together(render):
    examples = re.findall("```yaml\n(.*?)```", (ROOT / "docs/helm.md").read_text(), re.DOTALL)
    kinds = {kind for kind, _ in render(**yaml.safe_load("".join(examples)))}
    assert {"MutatingAdmissionPolicy", "Ingress", "ServiceMonitor", "PrometheusRule"} <= kinds


@pytest.mark.slow
def test_the_console_accepts_the_settings_for_sign_on_and_https(render, console):
    oidc = {"roles": {"ML: ops": "operator", "it": "admin"}, "teams": {"lm": "pretraining"}, "accessHours": 2}
    oidc |= {
        "scopes": ["openid", "groups"],
        "groupsClaim": "memberOf",
        "defaultRole": "viewer",
        "passwords": False,
    }
    made = render(oidc=SIGN_ON | oidc, ingress={"enabled": True, "host": "racks.example.com"})
    (web,) = made["Deployment", "rackconsole"]["spec"]["template"]["spec"]["containers"]
    env = {variable["name"]: variable.get("value", "from a secret") for variable in web["env"]}
    del env["HOME"], env["RACKCONSOLE_DATA_DIR"]
    done = console.run("manage", "shell", "--verbosity=0", "--command", SHOW_SETTINGS, **env)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "url": "https://racks.example.com",
        "issuer": "https://id.example.com",
        "client_id": "racks",
        "client_secret": "from a secret",
        "scopes": "openid groups",
        "groups_claim": "memberOf",
        "roles": [["ML: ops", "operator"], ["it", "admin"]],
        "teams": [["lm", "pretraining"]],
        "default_role": "viewer",
        "access_lasts": "2:00:00",
        "allows_passwords": False,
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"manag": {"enabled": True}}, "manag"),
        ({"manage": {"enabled": "false"}}, "enabled"),
        ({"steering": {"enabled": True}}, "manage"),
        ({"redis": {"secret": "broker"}}, "postgresql"),
        ({"web": {"replicas": 2}}, "replicas"),
        ({"ingress": {"enabled": True}}, "host"),
        ({"url": "https://example.com/racks"}, "url"),
        ({"volume": {"size": "lots"}}, "size"),
        ({"oidc": {"issuer": "https://id.example.com"}}, "clientId"),
        ({"oidc": SIGN_ON}, "roles"),
        ({"oidc": {"passwords": False}}, "passwords"),
        ({"oidc": SIGN_ON | {"roles": {"it": "root"}}}, "roles"),
        ({"oidc": SIGN_ON | {"roles": {"a,b": "admin"}}}, "a,b"),
        ({"env": {"RACKCONSOLE_MODE": "manage"}}, "RACKCONSOLE_MODE"),
        ({"podLabels": {"app.kubernetes.io/managed-by": "rackconsole"}}, "managed-by"),
        ({"podSecurityContext": {"runAsUser": 0}}, "runAsUser"),
        ({"web": {"resources": {"limits": {"nvidia.com/gpu": 1}}}}, "nvidia.com/gpu"),
    ],
)
def test_the_schema_refuses_bad_values_by_name(template, values, named):
    done = template(values)
    assert done.returncode == 1
    assert "schema" in done.stderr
    assert named in done.stderr
