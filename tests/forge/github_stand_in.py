"""A GitHub Enterprise Server on loopback, as strict as GitHub's documentation.

It pages by Link headers, answers 304 without counting it, and enforces rate limits. What a client
does against the documentation is collected in `complaints`.
"""

import gzip
import hashlib
import json
import re
import subprocess
from base64 import b64decode
from dataclasses import replace
from datetime import datetime, timedelta
from email.utils import format_datetime
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.servers import Handler, Server, git_over_http, make_repository

REPOSITORY_ID = 1296269
ACCOUNTS = ("moth-bot", "Reviewer", "stranger", "owner")
_PAGING = {"per_page", "page"}


class _Handler(Handler):
    do_PATCH = do_PUT = do_DELETE = Handler.do_GET

    def date_time_string(self, timestamp=None):
        return format_datetime(self.server.clock.now(), usegmt=True)


class Failure(Exception):
    def __init__(self, status, message, headers=None, **more):
        self.answer = (status, json.dumps({"message": message, **more}), headers or {})


class GitHubStandIn(Server):
    def __init__(self, folder, clock, files):
        super().__init__(self._answer)
        self.RequestHandlerClass = _Handler
        self.clock = clock
        self.token = "github_pat_" + hashlib.sha256(str(folder).encode()).hexdigest()[:40]
        self.clone_url = f"{self.url}/owner/tides.git"
        self.complaints = []
        self.charged = 0
        self.remaining = 5000
        self.resets_at = clock.now() + timedelta(hours=1)
        self.retry_after = None
        self.link_base = f"{self.url}/api/v3"
        self.may_read_checks = True
        self.may_push = True
        self.after_push = lambda: None
        self.issues = {}
        self.comments = []
        self.reviews = []
        self.line_comments = []
        self.check_runs = []
        self._editors = {}
        self._quiet_until = clock.now()
        self._ids = count(9_000_000_001)
        self._root = folder
        (folder / "owner").mkdir(parents=True)
        self.folder = folder / "owner/tides.git"
        make_repository(self.folder, files)

    def git(self, *arguments):
        command = ["git", "-c", "user.name=owner", "-c", "user.email=a@b", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=True)
        return done.stdout.strip()

    def branches(self):
        return self.git("branch", "--format=%(refname:short)").split()

    def open_issue(self, author, title, body=None):
        number = len(self.issues) + 1
        self.issues[number] = self._new(author, body) | {
            "number": number,
            "title": title,
            "state": "open",
            "html_url": f"{self.url}/owner/tides/issues/{number}",
        }
        return self.issues[number]

    def open_pull(self, author, branch, title="Mend", body=None, *, repository=REPOSITORY_ID):
        pull = self.open_issue(author, title, body)
        head = {"ref": branch, "label": f"owner:{branch}", "sha": self.git("rev-parse", "main")}
        pull["head"] = head | {"repo": repository and {"id": repository}}
        pull["base"] = {"ref": "main", "repo": {"id": REPOSITORY_ID}}
        pull["html_url"] = pull["html_url"].replace("issues", "pull")
        pull |= {"merged_at": None, "merge_commit_sha": None, "mergeable": None}
        return pull

    def comment(self, number, author, body):
        url = f"{self.url}/api/v3/repos/owner/tides/issues/{number}"
        self.comments.append(self._under(number, author, body) | {"issue_url": url})
        return self.comments[-1]

    def comment_on_line(self, number, author, body, path, line):
        url = f"{self.url}/api/v3/repos/owner/tides/pulls/{number}"
        place = {"pull_request_url": url, "path": path, "line": line, "position": 1}
        self.line_comments.append(self._under(number, author, body) | place)

    def review(self, number, author, state, body=""):
        review = self._under(number, author, body)
        del review["created_at"], review["updated_at"]
        review |= {"state": state, "commit_id": self._pull(number)["head"]["sha"]}
        if state != "PENDING":
            review["submitted_at"] = self._now()
        self.reviews.append(review)
        return review

    def edit(self, comment, editor, body):
        """REST keeps the author's name, and a review shows no sign of the edit at all."""
        self._editors.setdefault(comment["node_id"], [comment["user"]["login"]]).append(editor)
        comment["body"] = body
        if "updated_at" in comment:
            comment["updated_at"] = self._now()

    def merge(self, number):
        pull = self._pull(number)
        self.git("merge", "--no-ff", "-qm", "Merge", pull["head"]["sha"])
        merged = {"merged_at": self._now(), "merge_commit_sha": self.git("rev-parse", "main")}
        pull |= {"state": "closed", "updated_at": self._now(), **merged}

    def _now(self):
        return f"{self.clock.now():%Y-%m-%dT%H:%M:%SZ}"

    def _new(self, author, body):
        number = next(self._ids)
        times = {"created_at": self._now(), "updated_at": self._now()}
        user = author and {"login": author}
        return {"id": number, "node_id": f"N_{number}", "user": user, "body": body, **times}

    def _under(self, number, author, body):
        issue = self.issues[number]
        issue["updated_at"] = self._now()
        new = self._new(author, body)
        return new | {"_number": number, "html_url": f"{issue['html_url']}#c-{new['id']}"}

    def _pull(self, number):
        pull = self.issues.get(int(number), {})
        if "head" not in pull:
            raise Failure(404, "Not Found")
        head = pull["head"]
        if head["repo"] == {"id": REPOSITORY_ID} and head["ref"] in self.branches():
            tip = self.git("rev-parse", head["ref"])
            if tip != head["sha"]:
                head["sha"] = tip
                pull["updated_at"] = self._now()
        return pull

    def _answer(self, seen):
        if not seen.path.startswith("/api/"):
            return self._git(seen)
        try:
            return self._api(seen)
        except Failure as failure:
            return failure.answer

    def _git(self, seen):
        credentials = b64decode(seen.headers.get("Authorization", " ").split(" ")[1]).decode()
        if credentials.partition(":")[2] != self.token:
            return 401, "", {"WWW-Authenticate": 'Basic realm="GitHub"'}
        if "git-receive-pack" in seen.path and not self.may_push:
            return 403, "Write access to repository not granted.", {"Content-Type": "text/plain"}
        if seen.headers.get("Content-Encoding") == "gzip":
            seen = replace(seen, body=gzip.decompress(seen.body))
        answer = git_over_http(self._root, seen)
        if seen.path.endswith("/git-receive-pack"):
            self.after_push()
        return answer

    def _api(self, seen):
        wanted = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        if any(seen.headers[name] != value for name, value in wanted.items()):
            self._complain(400, f"{seen.path} lacks the headers that GitHub asks for")
        if not seen.headers["User-Agent"]:
            self._complain(403, "Request forbidden by administrative rules")
        if seen.headers["Authorization"] != f"Bearer {self.token}":
            raise Failure(401, "Bad credentials")
        self._enforce_limits()
        status, content, headers = self._route(seen)
        body = json.dumps(content)
        if seen.method == "GET":
            headers["ETag"] = f'W/"{hashlib.sha256(body.encode()).hexdigest()}"'
            if seen.headers["If-None-Match"] == headers["ETag"]:
                return 304, "", {"ETag": headers["ETag"], **self._limit_headers()}
        self.charged += 1
        self.remaining -= 1
        if not self.remaining:
            self._quiet_until = self.resets_at
        return (
            status,
            body,
            {"Content-Type": "application/json", **headers, **self._limit_headers()},
        )

    def _limit_headers(self):
        reset = int(self.resets_at.timestamp())
        return {"x-ratelimit-remaining": self.remaining, "x-ratelimit-reset": reset}

    def _enforce_limits(self):
        now = self.clock.now()
        if now < self._quiet_until:
            self._complain(403, "A request came before the rate limit was over")
        if now >= self.resets_at:
            self.remaining = 5000
            self.resets_at = now + timedelta(hours=1)
        if seconds := self.retry_after:
            self.retry_after = None
            self._quiet_until = now + timedelta(seconds=seconds)
            headers = {"retry-after": seconds, **self._limit_headers()}
            raise Failure(403, "You have exceeded a secondary rate limit.", headers)
        if not self.remaining:
            self._quiet_until = self.resets_at
            raise Failure(403, "API rate limit exceeded", self._limit_headers())

    def _complain(self, status, message):
        self.complaints.append(message)
        raise Failure(status, message)

    def _route(self, seen):
        address = urlsplit(seen.path)
        query = dict(parse_qsl(address.query))
        if "page" in query and "/repositories/" not in address.path:
            self._complain(400, "The address of a page was made up, and not taken from Link")
        root = rf"^/api/v3(/repos/owner/tides|/repositories/{REPOSITORY_ID})?/?"
        path = re.sub(root, lambda found: "repo/" if found[1] else "", address.path)
        if seen.method != "GET":
            return *self._write(seen.method, path.split("/"), json.loads(seen.body)), {}
        if path.startswith("repo/") and (listed := self._list(path.split("/")[1:], query)):
            return self._page(path.removeprefix("repo/"), query, *listed)
        return 200, self._read(path.split("/")), {}

    def _read(self, parts):
        match parts:
            case ["user"]:
                return {"login": ACCOUNTS[0]}
            case ["users", name] if found := [a for a in ACCOUNTS if a.lower() == name.lower()]:
                return {"login": found[0]}
            case ["repo", ""]:
                return {"id": REPOSITORY_ID, "permissions": {"push": self.may_push}}
            case ["repo", "issues", number] if int(number) in self.issues:
                return self._as_issue(self.issues[int(number)])
            case ["repo", "pulls", number]:
                return self._pull(number)
        raise Failure(404, "Not Found")

    def _as_issue(self, issue):
        shared = {key: issue[key] for key in issue if key not in ("head", "base", "merged_at")}
        return shared | ({"pull_request": {"url": issue["html_url"]}} if "head" in issue else {})

    def _list(self, parts, query):
        """Gives the items, the parameters that the list knows, and the key that it stands under."""
        match parts:
            case ["pulls"]:
                pulls = [self._pull(n) for n, issue in self.issues.items() if "head" in issue]
                return self._chosen(pulls, query), {"state", "sort", "direction"}, ""
            case ["issues"]:
                issues = list(map(self._as_issue, self.issues.values()))
                return self._chosen(issues, query), {"state", "since"}, ""
            case ["issues", "comments"]:
                return [c for c in self.comments if _is_since(c, query)], {"since"}, ""
            case ["issues", number, "comments"]:
                return _under(self.comments, number), set(), ""
            case ["pulls", number, "comments"]:
                return _under(self.line_comments, number), set(), ""
            case ["pulls", number, "reviews"]:
                return _under(self.reviews, number), set(), ""
            case ["commits", commit, "check-runs"]:
                if not self.may_read_checks:
                    raise Failure(403, "Resource not accessible by personal access token")
                return [r for r in self.check_runs if r["head_sha"] == commit], set(), "check_runs"
            case ["actions", "runs"]:
                runs = [r for r in self.check_runs if r["head_sha"] == query["head_sha"]]
                runs = [{"name": run["name"], "conclusion": run["conclusion"]} for run in runs]
                return runs, {"head_sha"}, "workflow_runs"
            case ["commits", _, "status"]:
                return [], set(), "statuses"
        return None

    def _chosen(self, items, query):
        order = query.get("sort", "created")
        newest_first = query.get("direction", "desc" if order == "created" else "asc") == "desc"
        items = [item for item in items if query.get("state", "open") in ("all", item["state"])]
        items = [item for item in items if _is_since(item, query)]
        return sorted(items, key=lambda i: (i[f"{order}_at"], i["id"]), reverse=newest_first)

    def _page(self, path, query, items, known, key):
        if unknown := query.keys() - known - _PAGING:
            self._complain(422, f"{path} has no parameter {unknown}")
        size = min(int(query.get("per_page", 30)), 100)
        page = int(query.get("page", 1))
        headers = {}
        if page * size < len(items):
            url = f"{self.link_base}/repositories/{REPOSITORY_ID}/{path}"
            pages = {"next": page + 1, "last": -(-len(items) // size)}
            links = [
                f'<{url}?{urlencode(query | {"page": n})}>; rel="{r}"' for r, n in pages.items()
            ]
            headers["Link"] = ", ".join(links)
        shown = items[(page - 1) * size : page * size]
        return 200, {"total_count": len(items), key: shown} if key else shown, headers

    def _write(self, method, parts, wish):
        match method, parts:
            case "POST", ["", "api", "graphql"]:
                return 200, {"data": {"nodes": list(map(self._history, wish["variables"]["ids"]))}}
            case "POST", ["repo", "pulls"]:
                if not {wish["head"], wish["base"]} <= set(self.branches()):
                    errors = [{"resource": "PullRequest", "field": "head", "code": "invalid"}]
                    raise Failure(422, "Validation Failed", errors=errors)
                pull = self.open_pull(ACCOUNTS[0], wish["head"], wish["title"], wish["body"])
                return 201, self._pull(pull["number"])
            case "PATCH", ["repo", "pulls", number] if wish.keys() <= {"title", "body", "state"}:
                self._pull(number).update(wish, updated_at=self._now())
                return 200, self._pull(number)
            case "POST", ["repo", "issues", number, "comments"]:
                return 201, self.comment(int(number), ACCOUNTS[0], wish["body"])
        return self._complain(404, f"{method} {parts} is nothing that a creature may do")

    def _history(self, node):
        everything = (*self.comments, *self.line_comments, *self.reviews)
        (found,) = [comment for comment in everything if comment["node_id"] == node]
        edits = [{"editor": {"login": name}} for name in reversed(self._editors.get(node, []))]
        return {
            "id": node,
            "body": found["body"],
            "author": found["user"],
            "lastEditedAt": self._now() if edits else None,
            "userContentEdits": {"totalCount": len(edits), "nodes": edits},
        }


def _under(comments, number):
    return [comment for comment in comments if comment["_number"] == int(number)]


def _is_since(item, query):
    since = query.get("since", "2000-01-01T00:00:00Z")
    return datetime.fromisoformat(item["updated_at"]) >= datetime.fromisoformat(since)
