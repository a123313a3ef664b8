import json

ASK = """
import json
from django.core.management import call_command
from django.test import Client

call_command("check", deploy=True, fail_level="DEBUG")
answers = {
    "probe": Client().get("/livez", headers={"Host": "10.1.2.3:8000"}),
    "stranger": Client().get("/metrics", headers={"Host": "10.1.2.3:8000"}),
    "rank": Client().post("/api/v1/jobs/1/heartbeat/", headers={"Host": "localhost"}),
    "scrape": Client().get("/metrics", headers={"Host": "localhost"}),
    "plain": Client().get("/jobs/", headers={"Host": "localhost"}),
    "proxied": Client().get("/jobs/", headers={"Host": "racks.example", "X-Forwarded-Proto": "https"}),
}
print(json.dumps({name: [it.status_code, it.get("Location")] for name, it in answers.items()}))
"""


def test_with_https_the_deployment_checks_pass_and_only_pages_are_redirected(console):
    result = console.run(
        "manage", "shell", "--no-imports", "-c", ASK, RACKCONSOLE_URL="https://racks.example"
    )

    assert result.returncode == 0, result.stderr
    checked, answers = result.stdout.splitlines()
    assert checked == "System check identified no issues (0 silenced)."
    assert json.loads(answers) == {
        "probe": [200, None],
        "stranger": [400, None],
        "rank": [401, None],
        "scrape": [401, None],
        "plain": [301, "https://racks.example/jobs/"],
        "proxied": [302, "/login/?next=/jobs/"],
    }
