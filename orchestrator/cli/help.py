"""How --help lists commands: each with its whole first sentence, the top ones by topic."""

from typing import Any

from typer.core import TyperGroup

TOPICS = {
    "Every day": "spawn run up down ls status chat decisions decide digest dreams web",
    "Set up and repair": "demo doctor setup config connect service kubernetes repair",
    "Wake and stop": "wake trigger stop pause resume destroy",
    "Messages, logs and cost": "tell messages purpose logs cost",
    "Files, tools and access": "cp shell allow secret permission mcp app",
    "Git and pull requests": "repo diff pull forge",
    "Memory": "memory page skill recall reflect pool",
    "Patches to its own code": "proposals review approve reject send-back edit rollback",
    "Evaluate and compare": "evaluate evaluations trial tasks genome fork metrics exam",
    "Export and import": "export import",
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
