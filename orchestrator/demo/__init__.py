"""The demo: a real life of five cycles, in which only the model is scripted."""
