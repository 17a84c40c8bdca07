"""The chat client, against a server that refuses what real ones refuse."""

import asyncio
import json
import time
from email.utils import formatdate

import pytest

from cortex_memory.protocol.chat import Busy, Chat, Refused
from cortex_memory.protocol.errors import TooLarge, Unavailable
from tests.chats import Raw, chat_server, refusal

REQUEST = {
    "messages": [{"role": "user", "content": "Hello"}],
    "max_tokens": 50,
    "temperature": 0,
    "reasoning_effort": "none",
}


@pytest.fixture
def server():
    with chat_server() as server:
        server.reply = 7
        yield server


def client(server, path=""):
    return Chat(server.url + path, "small", None, use_proxy=False)


def ask(chat, patience=0, **options):
    return asyncio.run(chat.complete(REQUEST, patience=patience, **options))


def event(text):
    chunk = {"choices": [{"delta": {"content": text}}]}
    return f"data: {json.dumps(chunk, ensure_ascii=False)}\r\n\r\n".encode()


@pytest.mark.parametrize(
    ("given", "served"),
    [
        ("", "/v1/chat/completions"),
        ("/v1/", "/v1/chat/completions"),
        ("/openai/v1", "/openai/v1/chat/completions"),
        ("/api", "/api/v1/chat/completions"),
        ("/api", "/api/chat/completions"),
        ("/v1beta/openai", "/v1beta/openai/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/deployments/d?api-version=1", "/deployments/d/chat/completions?api-version=1"),
    ],
)
def test_the_route_is_found_once(server, given, served):
    server.path = served
    chat = client(server, given)
    assert ask(chat).text == "7"
    server.paths.clear()
    assert ask(chat).text == "7" and server.paths == [served]


@pytest.mark.parametrize(
    "elsewhere",
    [
        refusal(403, "Missing token"),
        refusal(400, "Bad route"),
        refusal(200, "Unexpected endpoint"),
        Raw(200, [b"<p>"]),
    ],
)
def test_a_wrong_path_may_be_answered_in_any_way(server, elsewhere):
    server.path, server.elsewhere = "/api/v1/chat/completions", elsewhere
    assert ask(client(server, "/api")).text == "7"


def test_the_error_of_the_right_address_is_the_one_reported(server):
    server.path, server.reply = "/api/v1/chat/completions", refusal(401, "Wrong key")
    with pytest.raises(Unavailable, match=r"Wrong key.*CORTEX_LLM_KEY"):
        ask(client(server, "/api"))


def test_a_hosted_reasoning_model_gets_the_fields_that_it_takes(server):
    def hosted(request):
        if "max_tokens" in request:
            return refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in request:
            return refusal(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        if request["reasoning_effort"] == "none":
            return refusal(400, "'reasoning_effort' does not support 'none'. Supported: 'low', 'high'.")
        return 7

    server.reply, chat = hosted, client(server)
    ask(chat)
    server.requests.clear()
    ask(chat)
    wanted = {"model": "small", "max_completion_tokens": 50, "reasoning_effort": "low"}
    assert server.requests == [wanted | {"messages": REQUEST["messages"]}]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("reasoning_effort", "Invalid request"),
        ("stream_options", "stream_options: extra inputs are not permitted"),
        ("stream", "Your organization must be verified to stream this model"),
    ],
)
def test_an_optional_field_that_is_refused_is_left_out(server, name, message):
    server.reply = lambda request: refusal(422, message) if name in request else 7
    shown = []
    ask(client(server), on_text=shown.append)
    assert shown == ["7"] and server.requests[-1]["temperature"] == 0


def test_a_refusal_of_the_prompt_itself_teaches_nothing(server):
    server.reply, chat = refusal(400, "The prompt was filtered"), client(server)
    with pytest.raises(Refused, match="filtered"):
        ask(chat)
    server.reply = refusal(400, "'max_tokens' or 'max_completion_tokens' is past the context length")
    with pytest.raises(TooLarge):
        ask(chat)
    server.reply = 7
    ask(chat)
    assert server.requests[-1] == REQUEST | {"model": "small"}


def test_a_busy_server_is_waited_for_as_long_as_it_asks(server):
    replies = [refusal(429, "Slow down", Retry_After="1.2"), 7]
    server.reply, waits = lambda _: replies.pop(0), []
    assert ask(client(server), patience=5, on_wait=waits.append).text == "7"
    assert waits == [1.2]


def test_no_wait_is_begun_that_cannot_help(server):
    server.reply = refusal(429, "Slow down", Retry_After=formatdate(time.time() + 3600, usegmt=True))
    with pytest.raises(Busy) as busy:
        ask(client(server), patience=60)
    assert 3000 < busy.value.seconds <= 3600
    server.reply = Raw(429, {"error": {"type": "insufficient_quota"}})
    with pytest.raises(Unavailable, match="account"):
        ask(client(server), patience=60)
    assert len(server.requests) == 2


def test_a_stream_is_read_however_it_is_cut(server):
    sent = b": keep-alive\n\n" + event("日本") + event("\u2028語") + b"data: [DONE]"
    server.reply, shown = Raw(200, [bytes([byte]) for byte in sent]), []
    assert ask(client(server), on_text=shown.append).text == "日本\u2028語"
    assert shown == ["日本", "\u2028語"]


@pytest.mark.parametrize("rest", [b'{"error": "the runner died"}\n', b"data: {broken\n"])
def test_a_failure_in_mid_reply_is_no_answer_and_nothing_is_shown_twice(server, rest):
    server.path, server.reply, shown = "/api/chat/completions", Raw(200, [event("Half"), rest]), []
    with pytest.raises(Unavailable):
        ask(client(server, "/api"), on_text=shown.append)
    assert shown == ["Half"] and len(server.requests) == 1


def test_cancelling_in_mid_reply_hangs_up(server):
    def endless():
        while True:
            yield event("more ")
            time.sleep(0.01)

    async def cancel_at_first_word():
        reply = asyncio.create_task(
            client(server).complete(REQUEST, patience=0, on_text=lambda _: reply.cancel())
        )
        await asyncio.wait([reply])
        assert reply.cancelled() and await asyncio.to_thread(server.hung_up.wait, 30)

    server.reply = Raw(200, endless())
    asyncio.run(cancel_at_first_word())
