import weakref

from orchestrator.caches import cached
from orchestrator.daemon.heap import release_free_memory


class Parsed:
    pass


def test_a_cache_keeps_what_it_holds_for_some_cycles_and_then_lets_go():
    parse = cached(most=8)(lambda _text: Parsed())
    held = weakref.ref(parse("a line"))
    assert parse("a line") is held()
    kept = []
    for _ in range(100):
        held = weakref.ref(parse("a line"))
        release_free_memory()
        kept.append(held() is not None)
    assert kept.count(False) == 2
