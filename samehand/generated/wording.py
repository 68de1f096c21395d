"""What the made-up writers write. Every writer draws on the same phrases, so the words say nothing of the hand."""

from collections.abc import Iterator

import numpy as np

OPENINGS = (
    "I have the honour to report that",
    "We learn by the morning post that",
    "Be it known to the parish that",
    "My brother writes from the coast that",
    "It was agreed at the last meeting that",
    "You will be glad to hear that",
    "The clerk has noted in his book that",
    "Several neighbours have sworn that",
    "Kindly inform your father that",
    "Let the record show that",
)
SUBJECTS = (
    "the old miller",
    "a young surveyor",
    "the keeper of the bridge",
    "our faithful carrier",
    "the widow at the forge",
    "a dozen weavers",
    "the harbour master",
    "every tenant of the manor",
    "the judge and his nephew",
    "a quiet stranger",
    "the bishop of the next town",
)
DEEDS = (
    "brought six bags of barley",
    "paid the yearly rent in full",
    "signed and sealed the lease",
    "lost a box of letters",
    "measured the lower meadow",
    "sold five yards of blue cloth",
    "repaired the chapel roof",
    "gave up all claim to the orchard",
    "found the missing register",
    "required a fair copy of the will",
    "planted hazel along the ditch",
)
OCCASIONS = (
    "before the first frost.",
    "on the eve of the fair.",
    "without further delay.",
    "as was the custom.",
    "in the presence of two witnesses.",
    "though the roads were very bad.",
    "just after the harvest.",
    "by order of the court.",
    "when the river was high.",
)


def endless_words(random: np.random.Generator) -> Iterator[str]:
    while True:
        for phrases in (OPENINGS, SUBJECTS, DEEDS, OCCASIONS):
            yield from phrases[random.integers(len(phrases))].split()
