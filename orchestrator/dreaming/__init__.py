"""The dream that checks a wake and consolidates it."""
