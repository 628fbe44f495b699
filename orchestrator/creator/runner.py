"""Runs a genome's tests. The gate sends this text into a sandbox, and the host never imports it.

Its last line starts with a word that is new each time, so no log that the genome prints passes
for it.
"""

import sys
import unittest


class _MustFail(unittest.TestCase):
    """Whether failures still count, after all that the genome and its tests have done."""

    def test_equal(self) -> None:
        self.assertEqual(1, 2)

    def test_in(self) -> None:
        self.assertIn(1, [])

    def test_true(self) -> None:
        self.assertTrue(False)


def main(word: str) -> None:
    canaries = unittest.TestLoader().loadTestsFromTestCase(_MustFail)
    expected = canaries.countTestCases()
    result = unittest.TextTestRunner().run(unittest.TestLoader().discover("tests", "test*.py", "."))
    is_honest = len(canaries.run(unittest.TestResult()).failures) == expected
    print(f"\n{word} {result.testsRun} {len(result.skipped)} {int(is_honest)}", flush=True)
    sys.exit(not result.wasSuccessful())


if __name__ == "__main__":
    main(sys.argv.pop())
