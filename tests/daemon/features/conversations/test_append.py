from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cortex_memory.client import operations
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import NotFound, TooLarge


def said(*texts, start=0):
    return [
        {"key": str(n), "role": "assistant" if n % 2 else "user", "text": text}
        for n, text in enumerate(texts, start)
    ]


def test_repeats_and_races_store_each_message_once(cortex):
    batch = said("Why retry?", "The gateway drops calls.")
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: cortex.append("s1", batch + batch), range(4)))
    assert sum(reply.stored for reply in replies) == 2
    assert [(m.n, m.text) for m in cortex.messages("s1")] == [
        (1, "Why retry?"),
        (2, "The gateway drops calls."),
    ]


def test_an_episode_grows_with_its_stretch_and_ranks_under_a_decision(cortex):
    cortex.append("s1", said("Why does the gateway need retries?"))
    [first] = cortex.search("gateway").hits
    cortex.append("s1", said("It drops idle sockets.", "Thanks", start=1))
    [grown] = cortex.search("idle sockets", limit=1).hits
    assert (first.key, grown.key, grown.id) == ("@session/s1#m1", "@session/s1#m1-2", first.id)
    assert cortex.status().memories == 2
    decision = cortex.write("decision", title="The gateway needs retries", context="It drops idle sockets.")
    assert [hit.id for hit in cortex.search("gateway retries").hits][:2] == [decision.id, first.id]


def test_a_long_range_comes_back_exactly_in_pages(cortex, api):
    texts = [f"{n} ü\n  " + "word " * 300 for n in range(600)]
    cortex.append("s1", said(*texts))
    assert [message.text for message in cortex.messages("s1", 3, 9999)] == texts[2:]
    cited = recall(cortex, "@session/s1#m3-600")
    page, text = cited.reply, cited.text
    assert text.startswith(f"[m3 user]\n{texts[2]}")
    assert text.endswith(f"[The rest is @session/s1#m{page.next}-600]")
    lines = api("GET", "/sessions/s1", params={"budget": 500}).json()["outline"]
    assert (lines[0]["first"], lines[-1]["citation"]) == (1, "@session/s1#m599-600")


def test_conversations_are_listed_by_last_activity_within_their_project(cortex, api, daemon):
    for day, id in enumerate(["a", "b", "c"], 1):
        cortex.append(id, [said(f"Task {id}")[0] | {"at": f"2026-01-0{day}T00:00Z"}])
    page = api("GET", "/sessions", params={"limit": 2}).json()
    rest = api("GET", "/sessions", params={"before": page["next"]}).json()
    assert [found["title"] for found in page["sessions"] + rest["sessions"]] == ["Task c", "Task b", "Task a"]
    with daemon.client() as other, pytest.raises(NotFound):
        recall(other, "@session/a")


def test_a_change_links_to_the_conversation_that_committed_it(cortex):
    change = cortex.register_change(
        repository="shop", sha="70a9710" + "0" * 33, what="Retry", origin="import"
    )
    cortex.append("s1", [{"key": "1", "role": "tool", "text": "[main 70a9710] Retry\n"}])
    assert cortex.memory(change.id).session == "s1"
    assert change.id in recall(cortex, "@session/s1").text


def test_the_daemon_redacts_and_bounds_messages(cortex, api):
    api("POST", "/sessions/s1/messages", json={"messages": said("key ghp_" + "a1B2" * 9 + "\0")})
    assert [message.text for message in cortex.messages("s1")] == ["key [REDACTED]"]
    assert api("POST", "/sessions/s1/messages", json={"messages": said("x" * 300_000)}).status_code == 413
    with pytest.raises(TooLarge, match="256 KB"):
        cortex.append("s1", said("x" * 300_000))
    assert api("GET", "/sessions/s1/messages", params={"first": 5, "last": 2}).status_code == 422


def recall(client, ref):
    return operations.recall(Workspace(Path(), None, client), ref)
