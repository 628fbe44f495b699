"""The dashboard and its JSON API: parse, call, show."""
