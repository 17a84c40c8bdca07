"""Standing rules that a user stated in a conversation, found with no model."""

import hashlib
import re
from collections.abc import Iterator

from cortex_memory.protocol.conversations import Citation
from cortex_memory.protocol.drafts import KnowledgeIn
from cortex_memory.protocol.memories import Memory

_RULE = re.compile(
    r"(?:please |we |you should |you must )?(?:always|never(?! mind)|from now on|remember that)\b", re.I
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_SPEAKER = re.compile(r"^(user|assistant): ", re.MULTILINE)


def stated_rules(episode: Memory, agent: str) -> Iterator[KnowledgeIn]:
    """A note for each sentence of the user's that starts as a rule does. Its words give its key."""
    if not Citation.starts(episode.key):
        return
    # A short first prompt stands in the title alone.
    opening = "" if episode.body.startswith("user: ") else f"user: {episode.title}\n"
    _, *turns = _SPEAKER.split(opening + episode.body)
    for speaker, text in zip(turns[::2], turns[1::2], strict=True):
        for sentence in map(str.strip, _SENTENCE_END.split(text) if speaker == "user" else ()):
            if _RULE.match(sentence) and 4 <= len(sentence.split()) <= 40 and not sentence.endswith("?"):
                digest = hashlib.sha256(sentence.lower().rstrip(".!").encode()).hexdigest()[:10]
                body = f"The user said so in {episode.key}."
                yield KnowledgeIn(
                    key=f"rule:{digest}", title=sentence, body=body, category="lesson", agent=agent
                )
