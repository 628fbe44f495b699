"""What Torpor accepts: commands, settings, routes and a genome's messages.

Each is described as a table from a name to its facts, in the words of JSON Schema. The imports are
those of the first release, so that this also runs on a checkout of any release.
"""

import typer

from orchestrator.cli.main import app
from orchestrator.home.events import Kind, Phase
from orchestrator.home.settings import Settings
from orchestrator.waking import protocol
from orchestrator.web import creature_pages, home_pages
from orchestrator.web.actions import ACTIONS
from orchestrator.web.api import READS
from orchestrator.web.app import STREAM

LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
SEPARATOR = " > "
CORRECTED_DEFAULTS = {
    # The limit cut off a model that thinks, and a short outage used up the retries.
    "settings > creator > max_output_tokens": (8192, 32000),
    "settings > dream > max_output_tokens": (8192, 32000),
    "settings > reflection > max_output_tokens": (8192, 32000),
    "settings > wake > max_output_tokens": (8192, 32000),
    "settings > model > retries": (4, 12),
}
_PARAMETER_TYPES = {bool: "boolean", int: "integer", float: "number"}


def commands():
    root = typer.main.get_command(app)
    table = dict(_command("torpor", root))
    for spelling in root.context_settings["help_option_names"]:
        table[f"torpor{SEPARATOR}{spelling}"] = {"takes_value": False}
    return table


def _command(name, command):
    yield name, {}
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    for position, argument in enumerate(arguments, start=1):
        yield f"{name}{SEPARATOR}argument {position}", _parameter(argument)
    for option in command.params:
        if option.param_type_name == "option":
            facts = _parameter(option) | {"takes_value": not option.is_flag}
            for spelling in (*option.opts, *option.secondary_opts):
                yield f"{name}{SEPARATOR}{spelling}", facts
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {word}", subcommand)


def _parameter(parameter):
    annotation = parameter.type_descriptor.annotation
    facts = {
        "type": [_PARAMETER_TYPES.get(annotation, "string")],
        "required": parameter.required or None,
        "repeatable": parameter.multiple or parameter.nargs == -1 or None,
        "default": parameter.default,
        "minimum": parameter.min,
        "maximum": parameter.max,
    }
    return {fact: value for fact, value in facts.items() if value is not None}


def settings():
    table = _flattened("settings", Settings)
    del table[f"settings{SEPARATOR}format"]["default"]  # It rises with each migration.
    return table


def routes():
    table = {f"GET {STREAM}": {}, f"GET /api{STREAM}": {}}
    for prefix, handlers in (
        ("GET ", [*home_pages.PAGES, *creature_pages.PAGES]),
        ("POST ", ACTIONS),
        ("GET /api", READS),
        ("POST /api", ACTIONS),
    ):
        for handler in handlers:
            table |= _flattened(prefix + handler.path, handler.inputs)
    return table


def genome_messages():
    schema = protocol.MESSAGE.json_schema()
    table = {"a line": {"maxLength": protocol.LINE_LIMIT}}
    for name, reference in schema["discriminator"]["mapping"].items():
        table |= _schema(name, {"$ref": reference}, schema["$defs"])
    return table


def vocabulary():
    return {"event kind": {"enum": list(Kind)}, "event phase": {"enum": list(Phase)}}


def _flattened(name, model):
    schema = model.model_json_schema()
    return dict(_schema(name, schema, schema.get("$defs", {})))


def _schema(name, schema, definitions, required=False):
    choices = [_resolved(choice, definitions) for choice in schema.get("anyOf", [schema])]
    facts = {"type": sorted({choice.get("type", "any") for choice in choices})}
    if required:
        facts["required"] = True
    if "default" in schema and "object" not in facts["type"]:
        facts["default"] = schema["default"]
    for choice in choices:
        for fact in (*LOWER_BOUNDS, *UPPER_BOUNDS, "pattern", "enum"):
            if fact in choice:
                facts[fact] = choice[fact]
        if "const" in choice:
            facts["enum"] = [choice["const"]]
    yield name, facts
    for choice in choices:
        for key, inner in choice.get("properties", {}).items():
            is_required = key in choice.get("required", ())
            yield from _schema(f"{name}{SEPARATOR}{key}", inner, definitions, is_required)
        for keyword, label in (("items", "each item"), ("additionalProperties", "any key")):
            if isinstance(choice.get(keyword), dict):
                yield from _schema(f"{name}{SEPARATOR}{label}", choice[keyword], definitions)


def _resolved(schema, definitions):
    if "$ref" in schema:
        return definitions[schema["$ref"].rpartition("/")[2]]
    return schema


TABLES = {
    "commands": commands,
    "settings": settings,
    "routes": routes,
    "genome_messages": genome_messages,
    "vocabulary": vocabulary,
}


def breaks(released, today):
    """Says, a line each, how something that the release accepted is refused or read otherwise."""
    for name, facts in released.items():
        if name not in today:
            yield f"{name} is gone"
            continue
        for fact in sorted(facts.keys() | today[name].keys()):
            was = facts.get(fact)
            now = today[name].get(fact)
            if fact == "default" and CORRECTED_DEFAULTS.get(name) == (was, now):
                continue
            if was != now and not _accepts_more(fact, was, now):
                yield f"{name}: {fact} was {was!r}, and is now {now!r}"
    for name, facts in today.items():
        owner = name.rpartition(SEPARATOR)[0]
        if name not in released and owner in released and facts.get("required"):
            yield f"{name} is new and required"


def _accepts_more(fact, was, now):
    if fact in ("default", "takes_value"):
        return False
    if fact == "repeatable":
        return bool(now)
    if now is None:
        return True
    if was is None:
        return False
    if fact in LOWER_BOUNDS:
        return now < was
    if fact in UPPER_BOUNDS:
        return now > was
    return fact in ("type", "enum") and set(now) >= set(was)
