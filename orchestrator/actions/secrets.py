"""Giving a creature credentials. No operation gives a value back."""

from collections.abc import Callable
from dataclasses import dataclass

from orchestrator.actions.operation import CreatureActions
from orchestrator.home import secrets


@dataclass(frozen=True)
class SecretUse:
    """How a secret is used, without its value."""

    name: str
    url: str | None
    header: str
    variable: str | None


class SecretActions(CreatureActions):
    """`creature.secrets`: credentials that are bound to a service or given to its commands."""

    def all(self) -> list[SecretUse]:
        """Lists the secrets."""
        known = secrets.read_secrets(self._target.existing())
        return [_use_of(name, secret) for name, secret in known.items()]

    def set(
        self,
        name: str,
        value: str | Callable[[], str],
        *,
        url: str | None = None,
        header: str | None = None,
        env: str | None = None,
    ) -> SecretUse:
        """Stores a secret. Without `url`, `header` and `env`, it replaces only the value of one.

        A function given as `value` is called once the rest is known to be valid.
        """
        creature = self._target.existing()
        known = None if url or header or env else secrets.read_secrets(creature).get(name)
        secret = known or secrets.describe(name, url, header, env)
        text = value() if callable(value) else value
        with self._target.changing():
            secrets.set_secret(creature, name, secret, text)
        return _use_of(name, secret)

    def remove(self, name: str) -> None:
        """Deletes a secret. A wake that is under way keeps it."""
        with self._target.changing():
            secrets.remove_secret(self._target.paths, name)


def _use_of(name: str, secret: secrets.Secret) -> SecretUse:
    return SecretUse(name, secret.url, secret.header, secret.variable)
