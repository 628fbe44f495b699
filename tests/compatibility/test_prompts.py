"""The first request of each phase, as the model receives it, against the files in prompts/.

Unlike a release's record, a prompt may change. Rewrite the files, and read their diff:

    REWRITE_PROMPTS=1 ./scripts/test tests/compatibility/test_prompts.py
"""

import os
import re
from pathlib import Path

import yaml

from orchestrator.model.script import use
from tests.compatibility.driver import Driver, bash, cite_result

PROMPTS = Path(__file__).with_name("prompts")
_VARYING = {
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?([+-]\d\d:\d\d)?": "<time>",
    r"\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)\w*,? <time>( UTC| GMT| [+-]\d+)?": "<day and time>",
    r"time zone is \S+\.": "time zone is <zone>.",
    r"\d{4}-\d\d-\d\d": "<date>",
    r"\$\d+\.\d+": "$<amount>",
    r"\be\d+\b": "e<n>",
    r"\(\d+ lines?\)": "(<n> lines)",
}


def live_one_cycle(torpor):
    def judge(request):
        evidence = cite_result(request)
        return use("observe", text="It lists three tides.", tier="YLW", evidence=evidence)

    torpor.run("spawn", "moth", "--purpose", "Count the tides.")
    torpor.run("memory add", "moth", "Spring tides follow a full moon.")
    torpor.run("memory add", "moth", "When counting, use wc.", "--rule")
    torpor.run("tell", "moth", "Begin with the north coast.")
    torpor.script(wake=[bash("seq 3 > tides")], dream=[bash("cksum < tides"), judge])
    torpor.run("run", "moth")
    torpor.run("reflect", "moth")
    torpor.run("evaluate", "moth", "Why the hurry?")


def as_text(request):
    parts = {"System prompt": request.system, "First message": request.opening}
    for tool in request.body["tools"]:
        schema = yaml.safe_dump(tool["input_schema"], sort_keys=False, width=100)
        parts[f"Tool: {tool['name']}"] = f"{tool['description']}\n\n{schema.strip()}"
    text = "\n".join(f"======== {title} ========\n\n{body}\n" for title, body in parts.items())
    for pattern, placeholder in _VARYING.items():
        text = re.sub(pattern, placeholder, text)
    return text


def test_the_prompts_change_only_on_purpose(tmp_path, world):
    with Driver(tmp_path, world.backend) as torpor:
        live_one_cycle(torpor)
    first_requests = {}
    for request in torpor.model.requests:
        first_requests.setdefault(f"{request.phase}.txt", as_text(request))
    if os.environ.get("REWRITE_PROMPTS"):
        for name, text in first_requests.items():
            (PROMPTS / name).write_text(text)
    assert first_requests.keys() == {file.name for file in PROMPTS.glob("*.txt")}
    for name, text in first_requests.items():
        assert text == (PROMPTS / name).read_text(), f"{name} differs. {__doc__}"
