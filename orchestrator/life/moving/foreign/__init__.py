"""Agents that lived in other systems: what their files hold, and a creature made from that."""
