"""Stands in for a network plugin: turns one namespace's NetworkPolicies into nftables rules.

Like a real one it learns of a pod only after that has started. It knows IPv4 alone.
"""

import json
import subprocess
import threading

_EACH_POD = (
    "jsonpath={.type}|{.object.metadata.name}|{.object.status.podIP}|"
    '{.object.metadata.labels}{"\\n"}'
)


class Enforcer:
    def __init__(self, cluster):
        self._cluster = cluster
        self._pods = {}

    def start(self):
        cluster = self._cluster
        self._policies = [policy["spec"] for policy in cluster.items("networkpolicies")]
        self._nodes = [node["metadata"]["name"] for node in cluster.items("nodes")]
        watch = cluster.kubectl_command(
            "get", "pods", "-w", "--output-watch-events", "-o", _EACH_POD
        )
        self._watch = subprocess.Popen(watch, stdout=subprocess.PIPE, text=True)
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def stop(self):
        self._watch.terminate()
        self._thread.join()
        self._watch.communicate()
        self._pods = {}
        self._apply()

    def _follow(self):
        for line in self._watch.stdout:
            change, name, address, labels = line.split("|")
            if change == "DELETED":
                self._pods.pop(name, None)
            elif address and name not in self._pods:
                self._pods[name] = (address, json.loads(labels.strip() or "{}"))
                self._apply()

    def _apply(self):
        table = f"table ip {self._cluster.namespace}"
        chains = [self._chain("egress", "saddr"), self._chain("ingress", "daddr")]
        script = "\n".join([table, f"delete {table}", f"{table} {{", *chains, "}"])
        for node in self._nodes:
            self._cluster.run_on(node, "nft", "-f", "-", stdin=script + "\n")

    def _chain(self, direction, own_side):
        lines = ["type filter hook forward priority 0", "ct state established,related accept"]
        for address, labels in self._pods.values():
            applying = [
                policy
                for policy in self._policies
                if direction.title() in policy["policyTypes"]
                and _selects(policy["podSelector"], labels)
            ]
            for rule in (rule for policy in applying for rule in policy.get(direction, [])):
                lines += [
                    f"ip {own_side} {address} {way} accept" for way in self._ways(rule, direction)
                ]
            if applying:
                lines.append(f"ip {own_side} {address} drop")
        return "\n".join([f"chain of_{direction} {{", *lines, "}"])

    def _ways(self, rule, direction):
        key, side = ("to", "daddr") if direction == "egress" else ("from", "saddr")
        peers = [""]
        if key in rule:
            peers = [match for peer in rule[key] for match in self._matches(peer, f"ip {side}")]
        ports = [
            f"{port['protocol'].lower()} dport {port['port']}" for port in rule.get("ports", [])
        ]
        return [f"{peer} {port}" for peer in peers for port in ports or [""]]

    def _matches(self, peer, field):
        if "ipBlock" not in peer:
            selector = peer.get("podSelector", {})
            chosen = [
                address for address, labels in self._pods.values() if _selects(selector, labels)
            ]
            return [f"{field} {address}" for address in chosen]
        block = peer["ipBlock"]
        barred = " ".join(f"{field} != {addresses}" for addresses in block.get("except", []))
        return [] if ":" in block["cidr"] else [f"{field} {block['cidr']} {barred}"]


def _selects(selector, labels):
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(among["key"]) in among["values"]
        for among in selector.get("matchExpressions", [])
    )
