"""Fetches for a creature, and records the news or the failure for it and for its operator."""

from contextlib import suppress

from orchestrator.errors import TorporError
from orchestrator.host import Host, Records
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.payloads import Fetched
from orchestrator.repository.checkout import Repository
from orchestrator.repository.delivery import Delivery, deliver, is_up_to_date
from orchestrator.repository.mirror import Mirror
from orchestrator.repository.upstream import AccessRefused, Upstream
from orchestrator.sandbox.protocol import SandboxUnavailable


def repository_of(host: Host) -> Repository:
    return Repository(host.records.creature, host.records.settings, host.sandbox, host.stop)


def require_url(records: Records) -> str:
    if not records.settings.repository.url:
        raise TorporError(f"{records.name} has no upstream: torpor repo set {records.name} URL")
    return records.settings.repository.url


def upstream_of(records: Records, mirror: Mirror | None = None) -> Upstream:
    """Gives the way to run git against upstream, with the token if there is one."""
    require_url(records)
    chosen = mirror or Mirror(records.creature)
    return Upstream.of(chosen, records.settings.repository, records.secrets)


def restore_mirror(records: Records) -> None:
    """Fills a mirror that is missing, as a fork's is, so that no bundle needs all history."""
    mirror = Mirror(records.creature)
    if records.settings.repository.url and not mirror.exists():
        with mirror.exclusive(), suppress(TorporError):  # A small history can do without.
            upstream_of(records, mirror).fetch()


def fetch_before_wake(host: Host) -> None:
    """A failure does not keep the creature from waking. Its prompt tells it."""
    if host.records.settings.repository.url:
        fetch(host, is_thorough=False)


def fetch(host: Host, *, is_thorough: bool = True) -> Event[Fetched] | None:
    """Gives the event that has the news or the failure, or None if there was nothing to say.

    Only a thorough fetch looks into the workspace when upstream has not moved.
    """
    records = host.records
    repository = repository_of(host)
    with repository.mirror.exclusive():
        last = records.journal.last_own(Fetched)
        is_settled = last is not None and not last.data["failed"]
        try:
            upstream = upstream_of(records, repository.mirror)
            if is_settled and not is_thorough and is_up_to_date(repository, upstream):
                return None
            delivery = deliver(repository, upstream)
        except SandboxUnavailable:
            raise
        except (TorporError, OSError) as error:
            return _record_failure(records, last, error)
        if last and is_settled and not delivery.news and delivery.ref == last.data["ref"]:
            return None
        return record_delivery(records, delivery)


def record_delivery(records: Records, delivery: Delivery) -> Event[Fetched]:
    return records.journal.append(
        Phase.HOST, Fetched, delivery.news, ref=delivery.ref, commit=delivery.commit, failed=False
    )


def record_refusal(records: Records, reason: str) -> None:
    """Records that upstream refused the token outside a fetch. Both ways share one alert."""
    last = records.journal.last_own(Fetched)
    if not (last and last.data["failed"]):
        _record_failure(records, last, AccessRefused(reason))


def _record_failure(
    records: Records, last: Event[Fetched] | None, error: Exception
) -> Event[Fetched]:
    """Alerts once, and not again before a fetch has worked."""
    name = records.name
    url = records.settings.repository.url
    reason = records.journal.redact(str(error))
    if not (last and last.data["failed"]):
        cure = f"To try again: torpor repo fetch {name}"
        if isinstance(error, AccessRefused):
            cure = f"Its token may have expired. Run: torpor repo set {name} {url} --token"
        text = f"Could not fetch {url} for {name}, which works on what it has. {reason}\n{cure}"
        records.alert("fetch", f"{records.journal.birth().at} {last.id if last else 0}", text)
    elif last.text == reason:
        return last
    known = records.journal.last(Fetched)
    ref = known.data["ref"] if known else None
    commit = known.data["commit"] if known else None
    return records.journal.append(Phase.HOST, Fetched, reason, ref=ref, commit=commit, failed=True)
