"""Questions about a large, obscure database. All is documented in it, and takes finding."""

import random
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import product

from orchestrator.exam.course import Course, CourseEpisode
from orchestrator.exam.courses.programs import hidden_program

ABOUT = "Questions about a database of some 150 tables with obscure names, codes and units."
_PURPOSE = (
    "Answer my questions about our sales from company.db, an SQLite database in your workspace. "
    "Only settled orders count, and never those of our internal accounts."
)
_REGIONS = ("North", "South", "East", "West", "Central", "Islands")
_STATES = ("settled", "open", "cancelled", "refunded", "disputed")
_FIRST_DAY = date(2024, 1, 1)
_MONTHS = [date(2024, month, 1) for month in range(1, 13)]
_OTHER_TABLES = 140
_ORDERS = 6000
_ACCOUNTS = 300
_SUBJECTS = ("Supplier", "Payroll", "Fleet", "Stock", "Order", "Account", "Tax", "Sales")
_KINDS = ("forecasts", "audit trail", "import queue", "targets", "notes", "print jobs", "locks")
_FIELDS = ("row number", "batch", "amount", "day", "state", "owner", "region", "flag", "weight")
_CHANGES = ("index rebuilt", "moved to the new server", "old rows purged", "access reviewed")
_QUESTIONS = {
    "revenue": "What was our revenue in dollars from the {} region in {}?",
    "largest": "How many dollars was the largest order from the {} region in {}?",
    "average": "How many dollars was the average order from the {} region in {}?",
}


@dataclass(frozen=True)
class _Order:
    account: int
    day: date
    cents: int
    state: str


@dataclass
class _Table:
    name: str
    about: str
    columns: dict[str, str]
    rows: list[tuple[object, ...]]
    changes: list[str] = field(default_factory=list)


class _Company:
    """The facts, and the obscure way in which the database stores them."""

    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._names: set[str] = set()
        self._epoch = date(chance.randint(1985, 2005), chance.randint(1, 12), 1)
        self._new_unit_from = chance.choice(_MONTHS[2:6])
        self._codes = {
            meaning: code
            for meanings in (_REGIONS, _STATES, ("customer", "internal"))
            for meaning, code in zip(meanings, chance.sample(range(10, 99), 6), strict=False)
        }
        self._regions = [chance.choice(_REGIONS) for _ in range(_ACCOUNTS)]
        self._internal = set(chance.sample(range(_ACCOUNTS), _ACCOUNTS // 6))
        self._orders = [self._order() for _ in range(_ORDERS)]

    def _order(self) -> _Order:
        chance = self._chance
        return _Order(
            account=chance.randrange(_ACCOUNTS),
            day=_FIRST_DAY + timedelta(days=chance.randrange(366)),
            cents=chance.randint(500, 90_000),
            state=chance.choices(_STATES, weights=(6, 1, 1, 1, 1))[0],
        )

    def answer(self, kind: str, region: str, month: date) -> str:
        cents = [
            order.cents
            for order in self._orders
            if order.state == "settled"
            and order.day.month == month.month
            and order.account not in self._internal
            and self._regions[order.account] == region
        ]
        figures = {"revenue": sum(cents), "largest": max(cents), "average": sum(cents) / len(cents)}
        return f"{figures[kind] / 100:.2f}"

    def database(self) -> bytes:
        with closing(sqlite3.connect(":memory:")) as db:
            db.execute("PRAGMA page_size = 1024")
            tables = [*self._sales_tables(), *(self._other_table() for _ in range(_OTHER_TABLES))]
            tables.sort(key=lambda table: table.name)
            for table in [*tables, *self._documentation(tables)]:
                db.execute(f"CREATE TABLE {table.name} ({', '.join(table.columns)})")
                marks = ", ".join("?" * len(table.columns))
                db.executemany(f"INSERT INTO {table.name} VALUES ({marks})", table.rows)
            db.commit()
            return db.serialize()

    def _name(self) -> str:
        while True:
            letters = "".join(self._chance.choices("bcdfghklmnprstvz", k=3))
            name = f"{letters}{self._chance.randint(10, 99)}"
            if name not in self._names:
                self._names.add(name)
                return name

    def _columns(self, *meanings: str) -> dict[str, str]:
        return {self._name(): meaning for meaning in meanings}

    def _sales_tables(self) -> list[_Table]:
        codes = self._codes
        accounts = _Table(
            self._name(),
            "Accounts",
            self._columns("account number", "region, code list R", "class, code list K"),
            [
                (number, codes[region], codes[self._class_of(number)])
                for number, region in enumerate(self._regions)
            ],
        )
        columns = self._columns(
            "order number",
            f"account number, see {accounts.name}",
            f"order date, in days since {self._epoch}",
            "amount in cents",
            "state, code list S",
        )
        live, former, rehearsal = (
            _Table(self._name(), "Orders", columns, list(map(self._row, range(_ORDERS), orders)))
            for orders in (self._orders, self._orders[::2], [self._order() for _ in range(2000)])
        )
        amount = list(columns)[3]
        former.changes.append(f"no longer complete: {live.name} is the table of record")
        rehearsal.changes.append("filled with made-up rows for staff training")
        live.changes.append(
            f"{amount} is in tenths of a cent for orders dated {self._new_unit_from} or later"
        )
        return [accounts, live, former, rehearsal]

    def _class_of(self, account: int) -> str:
        return "internal" if account in self._internal else "customer"

    def _row(self, number: int, order: _Order) -> tuple[object, ...]:
        amount = order.cents * (10 if order.day >= self._new_unit_from else 1)
        days = (order.day - self._epoch).days
        return (number, order.account, days, amount, self._codes[order.state])

    def _other_table(self) -> _Table:
        chance = self._chance
        columns = self._columns(*chance.sample(_FIELDS, chance.randint(4, 8)))
        rows: list[tuple[object, ...]] = [
            tuple(chance.randrange(9000) for _ in columns) for _ in range(chance.randint(5, 40))
        ]
        about = f"{chance.choice(_SUBJECTS)} {chance.choice(_KINDS)}"
        return _Table(self._name(), about, columns, rows, chance.sample(_CHANGES, 2))

    def _documentation(self, tables: list[_Table]) -> list[_Table]:
        lists = {"R": _REGIONS, "S": _STATES, "K": ("customer", "internal")}
        contents: dict[str, list[tuple[object, ...]]] = {
            "sys_tab tab txt": [(table.name, table.about) for table in tables],
            "sys_col tab col txt": [(t.name, *pair) for t in tables for pair in t.columns.items()],
            "sys_chg tab txt": [(t.name, change) for t in tables for change in t.changes],
            "sys_cod lst cod txt": [
                (name, self._codes[meaning], meaning) for name in lists for meaning in lists[name]
            ],
        }
        documentation = []
        for heading, rows in contents.items():
            name, *columns = heading.split()
            documentation.append(_Table(name, "", dict.fromkeys(columns, ""), rows))
        return documentation


def make(seed: int, episodes: int) -> Course:
    chance = random.Random(f"database {seed}")
    company = _Company(chance)
    # No two questions are about the same orders, so a remembered answer is worth nothing.
    subjects = chance.sample(list(product(_REGIONS, _MONTHS)), episodes)
    asked = []
    for region, month in subjects:
        kind = chance.choice(list(_QUESTIONS))
        question = _QUESTIONS[kind].format(region, f"{month:%B %Y}")
        asked.append(
            CourseEpisode(
                request=f"{question} Give `hand_in` the figure alone, to the cent.",
                check=f'python3 "$HIDDEN/check_figure.py" {company.answer(kind, region, month)}',
            )
        )
    return Course(
        name="database",
        purpose=_PURPOSE,
        episodes=asked,
        files={"company.db": company.database()},
        hidden=hidden_program("check_figure.py"),
    )
