"""How --help lists commands: each with its whole first sentence, the top ones by topic."""

from typing import Any

from typer.core import TyperGroup

TOPICS = {
    "Start": "demo doctor repair setup kubernetes spawn run config",
    "Keep them running": "up down service connect wake stop pause resume destroy",
    "Watch": "web ls status digest logs dreams cost",
    "Decide": "decisions decide permission",
    "Talk with one": "chat tell messages purpose",
    "Work with one": "cp shell allow secret mcp trigger app",
    "Its git repository": "repo diff pull forge",
    "Memory": "memory page skill recall reflect pool",
    "Review the Creator": "proposals review approve reject send-back edit rollback",
    "Evolve": "evaluate evaluations trial tasks genome fork metrics exam",
    "Move": "export import",
}


class Listing(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        topics = {"Commands": " ".join(self.commands)} if ctx.parent else TOPICS
        width = max(map(len, self.commands))
        for topic, names in topics.items():
            with formatter.section(topic):
                formatter.write_dl(
                    [
                        (name.ljust(width), self.commands[name].get_short_help_str(200))
                        for name in names.split()
                    ]
                )
