"""Describes the JSON API in OpenAPI 3.1, from the signatures of its routes."""

import inspect
import re
from collections.abc import Hashable
from functools import cache
from importlib.metadata import version
from typing import Any, get_args

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from orchestrator.web.actions import ACTIONS
from orchestrator.web.api import READS
from orchestrator.web.routing import Handler
from orchestrator.web.schemas import Error, JournalEvent
from orchestrator.web.stream import STREAM

OPENAPI = "/api/openapi.json"
Json = dict[str, Any]

_ERRORS = {
    "400": ("BadRequest", "The input is bad, or the command would refuse this too."),
    "401": ("Unauthorized", "The token is missing or wrong."),
    "403": ("Forbidden", "The request has another Host or Origin than the server's."),
    "404": ("NotFound", "There is no such creature, entry, event or proposal."),
    "500": ("Fault", "Torpor itself or the disk has failed."),
    "503": ("Unavailable", "Too many long requests are under way, or the server is stopping."),
}
_PATH_PARAMETERS = {
    "name": "The creature's name.",
    "id": "The id of the entry (o12), change (dream-3), event (e41) or proposal (p1).",
}


class _AnswerSchemas(GenerateJsonSchema):
    """Marks a field that has a default as required, unless an answer may leave it out."""

    def field_is_required(self, field: Any, total: bool) -> bool:
        if field.get("serialization_exclude_if"):
            return False
        return field["type"] != "typed-dict-field" or super().field_is_required(field, total)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@cache
def description() -> Json:
    """Gives the whole document."""
    answer_types: dict[Hashable, Any] = {Error: Error, JournalEvent: JournalEvent}
    for read in READS:
        answer_types[read] = read.signature.return_annotation
    for action in ACTIONS:
        (answer_types[action],) = get_args(action.signature.return_annotation)
    answers, definitions = _schemas(answer_types)

    paths: dict[str, Json] = {}
    for read in READS:
        paths.setdefault(f"/api{read.path}", {})["get"] = _read(read, answers[read])
    for action in ACTIONS:
        paths.setdefault(f"/api{action.path}", {})["post"] = _action(action, answers[action])
    paths[f"/api{STREAM}"] = {"get": _stream(answers[JournalEvent])}
    paths[OPENAPI] = {
        "get": _operation(OPENAPI, "get_openapi", "Gives this document.", _json({"type": "object"}))
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Torpor", "version": version("torpor")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": definitions,
            "responses": {
                name: {"description": cause, "content": _json(answers[Error])}
                for name, cause in _ERRORS.values()
            },
            "securitySchemes": {
                "token": {
                    "type": "http",
                    "scheme": "bearer",
                    "description": "The token in the link that `torpor web` prints.",
                }
            },
        },
    }


def _schemas(types: dict[Hashable, Any]) -> tuple[dict[Hashable, Json], Json]:
    """Gives the schema of each type, and the definitions to which those refer."""
    schemas, shared = TypeAdapter.json_schemas(
        [(key, "serialization", TypeAdapter(kind)) for key, kind in types.items()],
        ref_template="#/components/schemas/{model}",
        schema_generator=_AnswerSchemas,
    )
    return {key: schema for (key, _), schema in schemas.items()}, shared["$defs"]


def _operation(path: str, name: str, summary: str, content: Json) -> Json:
    responses: Json = {"200": {"description": "It succeeded.", "content": content}}
    for status, (error, _) in _ERRORS.items():
        responses[status] = {"$ref": f"#/components/responses/{error}"}
    parameters = [
        _text_parameter(key, "path", _PATH_PARAMETERS[key]) for key in re.findall(r"{(\w+)}", path)
    ]
    return {
        "operationId": name,
        "summary": summary,
        "parameters": parameters,
        "responses": responses,
    }


def _handler_operation(handler: Handler[Any], answer: Json) -> Json:
    summary = inspect.getdoc(handler.function) or ""
    return _operation(handler.path, handler.function.__name__, summary, _json(answer))


def _read(handler: Handler[Any], answer: Json) -> Json:
    operation = _handler_operation(handler, answer)
    inputs = _inputs(handler)
    for name, schema in inputs["properties"].items():
        is_required = name in inputs["required"]
        parameter = {"name": name, "in": "query", "required": is_required, "schema": schema}
        operation["parameters"].append(parameter)
    return operation


def _action(handler: Handler[Any], answer: Json) -> Json:
    operation = _handler_operation(handler, answer)
    inputs = _inputs(handler)
    if inputs["properties"]:
        operation["requestBody"] = {"required": bool(inputs["required"]), "content": _json(inputs)}
        operation["responses"]["413"] = {
            "description": "The body is too large.",
            "content": {"text/plain": {"schema": {"type": "string"}}},
        }
    return operation


def _stream(event: Json) -> Json:
    # OpenAPI 3.1 has no word for the items of a stream. Version 3.2 calls this `itemSchema`.
    data = {"type": "string", "contentMediaType": "application/json", "contentSchema": event}
    message = {"type": "object", "properties": {"id": {"type": "string"}, "data": data}}
    content = {"text/event-stream": {"schema": {"type": "string"}, "x-itemSchema": message}}
    summary = "Sends each new event of the journal as a server-sent event."
    operation = _operation(STREAM, "stream_events", summary, content)
    operation["responses"]["200"]["description"] = "The `data` of each message is a JournalEvent."
    operation["parameters"] += [
        _text_parameter("after", "query", "Begin after this event. e0 gives the whole journal."),
        _text_parameter("Last-Event-ID", "header", "Begin after this event, whatever `after` is."),
    ]
    return operation


def _inputs(handler: Handler[Any]) -> Json:
    """Gives the schema of the values that a route takes outside its path."""
    schema = handler.inputs.model_json_schema()
    properties = {
        name: value
        for name, value in schema["properties"].items()
        if f"{{{name}}}" not in handler.path
    }
    return {
        "type": "object",
        "properties": properties,
        "required": [name for name in schema.get("required", []) if name in properties],
        "additionalProperties": False,
    }


def _text_parameter(name: str, place: str, meaning: str) -> Json:
    return {
        "name": name,
        "in": place,
        "required": place == "path",
        "description": meaning,
        "schema": {"type": "string"},
    }


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}
