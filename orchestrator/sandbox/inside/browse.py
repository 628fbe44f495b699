"""Drives one headless Chromium from the command line, through WebDriver. Standard library only.

    browse.py open URL | read | fill TARGET TEXT | click TARGET | shot FILE

A TARGET is a number from the last listing, or a CSS selector.
"""

import base64
import json
import os
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path
from typing import Any

DRIVER = "http://127.0.0.1:9515"
SESSION = Path("/tmp/browser-session")
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
LISTING = """
document.querySelectorAll('[data-browse]').forEach(e => e.removeAttribute('data-browse'));
const kinds = 'a[href],button,input,select,textarea,[role=button]';
const controls = [...document.querySelectorAll(kinds)]
  .filter(e => e.getClientRects().length).slice(0, 80).map((e, n) => {
    e.dataset.browse = n + 1;
    const label = e.labels?.[0]?.innerText || e.ariaLabel || e.innerText || e.placeholder || e.name;
    const value = e.type == 'checkbox' || e.type == 'radio' ? e.checked : e.value;
    return `${n + 1}. ${e.type || e.localName} ${JSON.stringify((label || '').trim().slice(0, 60))}`
      + (e.href ? ` -> ${e.href.slice(0, 120)}` : value ? ` = ${String(value).slice(0, 60)}` : '');
  });
const text = (document.body?.innerText || '').slice(0, 6000);
return [document.title, location.href, '', text, '', 'Controls:', ...controls].join('\\n');
"""
PICK = """
const [list, wanted] = arguments, options = [...list.options];
const fits = text => text.toLowerCase() == wanted.toLowerCase();
const option = options.find(o => fits(o.text)) || options.find(o => fits(o.value));
if (!option) return 'That list has no such option. It has: ' + options.map(o => o.text).join(' | ');
option.selected = true;
for (const kind of ['input', 'change']) list.dispatchEvent(new Event(kind, {bubbles: true}));
return '';
"""
HINTS = {
    "no such element": "There is no such control. `read` lists them.",
    "invalid element state": "That control takes no text. Tick a box with `click`.",
    "invalid argument": "Give a whole URL, as in https://example.org.",
    "ERR_TUNNEL_CONNECTION_FAILED": "That host is not on your allowlist, or does not answer.",
}


def call(path: str, body: dict[str, Any] | None = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    try:
        with DIRECT.open(f"{DRIVER}{path}", data, timeout=90) as answer:
            return json.load(answer)["value"]
    except urllib.error.HTTPError as error:
        said = json.load(error)["value"]["message"].splitlines()[0]
        sys.exit(next((f"{hint} ({sign})" for sign, hint in HINTS.items() if sign in said), said))


def session() -> str:
    """The browser starts at the first command, and lives until the wake ends."""
    if not SESSION.exists():
        quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        environment = {**os.environ, "HOME": "/tmp"}
        subprocess.Popen(
            ["chromedriver", "--port=9515"], env=environment, start_new_session=True, **quiet
        )
        for _ in range(200):
            with suppress(OSError):
                call("/status")
                break
            time.sleep(0.1)
        # Chromium's own sandbox needs privileges that the one around it has dropped.
        flags = ["--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--disable-gpu"]
        flags += ["--window-size=1280,900", "--disable-background-networking"]
        # Its calls home would be taken for hosts that the creature needs.
        flags += ["--disable-component-update", "--component-updater=url-source=http://localhost:1"]
        flags += ["--disable-features=AutofillServerCommunication,NetworkTimeServiceQuerying"]
        wanted = {"goog:chromeOptions": {"args": flags}, "timeouts": {"pageLoad": 60_000}}
        SESSION.write_text(call("/session", {"capabilities": {"alwaysMatch": wanted}})["sessionId"])
    return f"/session/{SESSION.read_text()}"


def find(target: str) -> dict[str, str]:
    selector = f'[data-browse="{target}"]' if target.isdecimal() else target
    return dict(call(f"{session()}/element", {"using": "css selector", "value": selector}))


def element(target: str) -> str:
    return f"{session()}/element/{next(iter(find(target).values()))}"


def script(source: str, *arguments: object) -> str:
    return str(call(f"{session()}/execute/sync", {"script": source, "args": arguments}))


def main(arguments: list[str]) -> str:
    match arguments:
        case ["open", url]:
            call(f"{session()}/url", {"url": url})
        case ["fill", target, text]:
            field = element(target)
            if call(f"{field}/name") != "select":
                call(f"{field}/clear", {})
                call(f"{field}/value", {"text": text})
            elif trouble := script(PICK, find(target), text):
                sys.exit(trouble[:2000])
            return "Filled."
        case ["click", target]:
            call(f"{element(target)}/click", {})
            time.sleep(0.5)  # For the page's own scripts.
        case ["shot", file]:
            Path(file).write_bytes(base64.b64decode(call(f"{session()}/screenshot")))
            return f"Saved {file}."
        case ["read"]:
            pass
        case _:
            sys.exit(__doc__)
    return script(LISTING)


if __name__ == "__main__":
    sys.tracebacklimit = 0
    print(main(sys.argv[1:]))
