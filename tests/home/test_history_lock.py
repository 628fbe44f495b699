from orchestrator.home.disk import is_locked
from orchestrator.home.history import Author


def test_the_lock_can_be_taken_again_and_lasts_until_the_outer_block_ends(world):
    with world.records() as records:
        with records.history.exclusive():
            with records.history.exclusive():
                pass
            assert is_locked(world.creature.lock("history"))
            records.history.commit({"genome/note.md": b"A note"}, Author.OPERATOR, "Add a note")
        assert not is_locked(world.creature.lock("history"))
        assert records.history.file("genome/note.md") == b"A note"
