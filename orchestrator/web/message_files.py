"""Serves the files of messages."""

from starlette.requests import Request
from starlette.responses import FileResponse, Response

from orchestrator.errors import NotFound
from orchestrator.home.attachments import MOST_BYTES
from orchestrator.journal.events import event_number
from orchestrator.web.routing import CREATURE, Site

MESSAGES = f"{CREATURE}/messages"
FILE = f"{MESSAGES}/{{id}}/files/{{number}}"
LARGEST_MESSAGE = MOST_BYTES * 3 // 2
"""In bytes of a request, which holds its files in base64."""
PICTURES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif"}


def send_file(site: Site, request: Request) -> Response:
    """Gives a message's file. Only a picture is shown, and all else is a download."""
    creature = site.torpor.creature(request.path_params["name"])
    event = event_number(request.path_params["id"]) or 1
    messages = creature.messages(after=event - 1)
    files = messages[0].files if messages and messages[0].id == f"e{event}" else []
    paths = {str(number): file.path for number, file in enumerate(files, 1)}
    path = paths.get(request.path_params["number"])
    if not (path and path.is_file()):
        raise NotFound("There is no such file. An import does not bring the files of messages.")
    picture = PICTURES.get(path.suffix.lower())
    return FileResponse(
        path,
        media_type=picture or "application/octet-stream",
        filename=path.name,
        content_disposition_type="inline" if picture else "attachment",
    )
