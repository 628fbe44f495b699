"""Measures how often memory merges a contradiction, and how often it finds a paraphrase.

Usage: duplicates.py SICK.tsv STSB.csv
"""

import csv
import json
import sys
from pathlib import Path

from orchestrator.memory.entries import same_text
from orchestrator.memory.similarity import CLOSE, SimilarityIndex

PARAPHRASE = 4


def contradictions(path: Path) -> dict[str, int]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        pairs = [row for row in rows if row["entailment_judgment"] == "CONTRADICTION"]
    merged = sum(same_text(row["sentence_A"], row["sentence_B"]) for row in pairs)
    return {"contradictions": len(pairs), "merged": merged}


def paraphrases(path: Path) -> dict[str, float]:
    """Each first sentence is looked up among all the other sentences of the file."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [(one, other, float(score)) for one, other, score in csv.reader(file)]
    known = {sentence: sentence for one, other, _ in rows for sentence in (one, other)}
    index = SimilarityIndex(known)
    scores = []
    for one, other, rating in rows:
        if rating < PARAPHRASE:
            continue
        nearest = [pair for pair in index.nearest(one, 6) if pair[0] != one or one == other]
        scores.append(dict(nearest[:5]).get(other))
    found = [score for score in scores if score is not None]
    return {
        "sentences": len(known),
        "paraphrases": len(scores),
        "in_top_five": round(len(found) / len(scores), 4),
        "and_close": round(sum(score >= CLOSE for score in found) / len(scores), 4),
    }


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(json.dumps({**contradictions(Path(sys.argv[1])), **paraphrases(Path(sys.argv[2]))}))
