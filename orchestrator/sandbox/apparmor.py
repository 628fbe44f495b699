"""AppArmor's restriction of user namespaces, which stops bubblewrap on Ubuntu 24.04 and later."""

import shlex
from pathlib import Path

RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_PROFILE = "/etc/apparmor.d/torpor-bwrap"


def blocks(complaint: str) -> bool:
    """Says whether the restriction explains what bubblewrap complained of."""
    is_denial = "permission" in complaint.lower() or "not permitted" in complaint
    return is_denial and RESTRICTION.exists() and RESTRICTION.read_text().strip() == "1"


def cure(bwrap: Path) -> str:
    """Gives the command that lifts the restriction for this one program."""
    profile = f'abi <abi/4.0>, profile torpor-bwrap "{bwrap}" flags=(unconfined) {{ userns, }}'
    return (
        "AppArmor denies it user namespaces. Allow them with: "
        f"echo {shlex.quote(profile)} | sudo tee {_PROFILE} && sudo apparmor_parser -r {_PROFILE}"
    )
