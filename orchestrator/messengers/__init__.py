"""Telegram and Matrix: their APIs, a home's connections, and pairing. It knows no creature."""
