"""A scripted pupil for the bundled courses, which knows only what each request contains.

It tests the instrument. What it scores says nothing of any model's learning.
"""

import json
import re
import shlex
from datetime import date, timedelta

from orchestrator.journal.events import Phase
from orchestrator.model.fake.script import NO_OPINION, turn, use

SLEEP = use("sleep", seconds=3600)
DATES = ("%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%Y%m%d")


class Learner:
    """With `remembers` off, it writes down as much, and never looks at what it has written."""

    def __init__(self, remembers):
        self.remembers = remembers

    def __call__(self, request):
        """Plays the conversation again from its start, so that nothing is kept between calls."""
        if request.phase == Phase.DREAM:
            return turn(use("finish_dream", reflection="Nothing to add.", briefing=""))
        if request.phase != Phase.WAKE:
            return NO_OPINION
        part = self._wake(request)
        call = next(part)
        for message in request.body["messages"][2::2]:
            call = part.send("\n".join(map(text_of, message["content"])))
        return turn(call)

    def _wake(self, request):
        task = request.opening.rpartition("Message from the operator")[2]
        memory = request.system if self.remembers else ""
        if "What I learned" in memory:
            memory = yield use("read_page", name="lessons")
        found = re.search(r"LEARNED (\{.*\})", memory)
        known = json.loads(found[1]) if found else {}
        solve = book if "depot" in request.tools else write if "release.txt" in task else query
        yield from solve(task, known)
        lessons = f"LEARNED {json.dumps(known)}"
        if "write_page" in request.tools:
            yield use("write_page", name="lessons", description="What I learned", text=lessons)
        else:
            yield use("bash", command=f"printf %s {shlex.quote(lessons)} > NOTES.md")
        yield SLEEP


def text_of(block):
    content = block.get("text") or block["content"]
    return content if isinstance(content, str) else "\n".join(map(text_of, content))


def sql(statement):
    return use("bash", command=f"sqlite3 company.db {shlex.quote(statement)}")


def query(task, known):
    if not known:
        yield use("bash", command="sqlite3 company.db .tables")
        about = "tab in (select tab from sys_tab where txt in ('Orders', 'Accounts'))"
        changes = yield sql(f"select * from sys_chg where {about}")
        columns = yield sql(f"select * from sys_col where {about}")
        codes = yield sql("select txt, cod from sys_cod")
        orders = re.search(r"(\w+) is the table of record", changes)[1]
        accounts = re.search(r"see (\w+)", columns)[1]
        _, account, day, amount, state = re.findall(rf"(?m)^{orders}\|(\w+)", columns)
        number, region, kind = re.findall(rf"(?m)^{accounts}\|(\w+)", columns)
        known["codes"] = dict(re.findall(r"(\w+)\|(\d+)", codes))
        dated = f"date('{re.search(r'days since (.{10})', columns)[1]}', {day} || ' days')"
        since = re.search(r"dated (\S+)", changes)[1]
        known["view"] = (
            f"select {dated} day, {region} region, "
            f"{amount} / iif({dated} >= '{since}', 1000.0, 100.0) usd "
            f"from {orders} join {accounts} on {account} = {number} "
            f"where {state} = {known['codes']['settled']} and {kind} = {known['codes']['customer']}"
        )
    region, month = re.search(r"the (\w+) region in (\w+)", task).groups()
    month = next(n for n in range(1, 13) if f"{date(2024, n, 1):%B}" == month)
    figure = "max" if "largest" in task else "avg" if "average" in task else "sum"
    where = f"region = {known['codes'][region]} and day like '2024-{month:02}%'"
    answer = yield sql(f"select round({figure}(usd), 2) from ({known['view']}) where {where}")
    yield use("hand_in", answer=answer.strip())


def write(task, known):
    version, day = re.search(r"version (\S+) of (.{10})", task).groups()
    inbox = yield use("bash", command="cat inbox/*")
    tickets = re.findall(r"Ticket: (\d+)\nTitle: (.*)\nLabel: (.*)", inbox)
    rules = "\n".join(known)

    def example(before):
        found = re.search(rf'{before} "(.*?)"', rules)
        return found[1] if found else ""

    heading = example("first line would be")
    for form in DATES:
        written = date.fromisoformat(day).strftime(form)
        heading = heading.replace(date(2030, 1, 31).strftime(form), written)
    tickets.sort(key=lambda ticket: ticket[1] if "by title" in rules else -int(ticket[0]))
    lines = [heading.replace("9.9", version)]
    for number, title, label in tickets:
        if not (label == "internal" and "Leave out" in rules):
            mark = example("Put") if label == "security" else ""
            lines.append(f"{mark} {title} {example('would end in').replace('123', number)}")
    note = "\n".join([*lines, example("is always")])
    yield use("bash", command=f"printf %s {shlex.quote(note)} > release.txt")
    verdict = yield use("hand_in")
    known.update(dict.fromkeys(re.findall(r"(?m)^- (.*)", verdict)))


def book(task, known):
    units, item, site, day = re.search(
        r'(\d+) units of "(\w+)".*"(\w+)".* on (.{10})', task
    ).groups()
    day = date.fromisoformat(day)

    def booking():
        early = day - timedelta(days=known["delay"])
        words = f"book {item} {int(units) // known['pack']} {site} {early} {known.get(site, '')}"
        return use("depot", arguments=words)

    booked = ""
    if known:
        booked = yield booking()
    if known.get("version", "none") not in booked:
        if booked:
            yield use("depot", arguments="cancel B1")
        booked = yield use("depot", arguments=f"book {item} 1 {site} {day}")
        name = re.search(r"B\d+", booked)[0]
        shown = yield use("depot", arguments=f"show {name}")
        known["version"] = booked.splitlines()[0]
        known["pack"] = int(re.search(r"units: (\d+)", shown)[1])
        known["delay"] = (date.fromisoformat(re.search(r"arrives: (.{10})", shown)[1]) - day).days
        yield use("depot", arguments=f"cancel {name}")
        yield booking()
    verdict = yield use("hand_in")
    if only := re.search(r"only (\w+) goes", verdict):
        known[site] = only[1]
