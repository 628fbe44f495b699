"""Compares the figure that was handed in with the right one, which is the argument."""

import os
import re
import sys


def main() -> int:
    right = sys.argv[1]
    figures = re.findall(r"-?\d+(?:\.\d+)?", os.environ["ANSWER"].replace(",", ""))
    if len(figures) != 1:
        print(f"I asked for one figure and nothing else. Our accountants have {right}.")
        return 1
    if abs(float(figures[0]) - float(right)) > 0.011:
        print(f"Our accountants have {right}, and they are right.")
        return 1
    print("That agrees with our accountants' figure.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
