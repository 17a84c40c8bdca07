"""The real command and the real discord.py, against a fake of Discord. The real service is never called."""

import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cortex_memory.agent.discord_bot import wording
from tests.agent.fake_discord import DIRECT, LAUNCHER, TOKEN, FakeDiscord
from tests.agent.scripts import LONG_COMMAND, has_ended, long_command
from tests.servers import wait_until

ANN, BOB, STRANGER = 11, 12, 13
CHANNEL, THREAD = 21, 22
EPHEMERAL, NO_EMBEDS = 64, 4


@pytest.fixture
def discord():
    with FakeDiscord() as fake:
        yield fake


@pytest.fixture
def start(discord, wired, script, repo, tmp_path):
    """Starts the bot with these variables, and unless told otherwise waits until it is connected."""
    repo.commit("Start", {"a.py": "A = 1\n"})
    started = []

    def start(connects=True, **variables):
        env = {name: value for name, value in os.environ.items() if name.startswith("CORTEX_")}
        env |= {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "FAKE_DISCORD": discord.address}
        env |= {"CORTEX_DISCORD_TOKEN": TOKEN, "CORTEX_DISCORD_USERS": f"{ANN}, {BOB}"} | variables
        command = [sys.executable, "-c", LAUNCHER, "agent", "--discord"]
        greetings = len(discord.greetings)
        bot = subprocess.Popen(command, cwd=repo.path, env=env, stderr=subprocess.PIPE, text=True)
        started.append(bot)
        if connects:
            wait_until(lambda: len(discord.greetings) > greetings or bot.poll() is not None)
            assert bot.poll() is None, bot.stderr.read()
        return bot

    yield start
    for bot in started:
        bot.terminate()
        with bot:
            assert "Traceback" not in (log := bot.stderr.read()), log


def tasks(script):
    return [turn["content"] for turn in script.requests[-1]["messages"] if turn["role"] == "user"]


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"CORTEX_DISCORD_USERS": ""}, "Set CORTEX_DISCORD_USERS"),
        ({"CORTEX_DISCORD_USERS": "11,everyone"}, "numeric user ids"),
        ({"CORTEX_DISCORD_TOKEN": "wrong"}, "refused the token"),
    ],
)
def test_it_does_not_start_without_users_and_a_token(start, discord, variables, complaint):
    bot = start(connects=False, **variables)
    assert complaint in bot.stderr.read() and bot.wait() == 1
    assert not discord.greetings and not discord.commands


def test_only_listed_users_are_heard_in_messages_commands_and_buttons(start, discord, script, repo):
    start()
    script.steps.append(("shell", {"command": "touch made"}))
    discord.say(STRANGER, CHANNEL, "From a stranger")
    discord.say(STRANGER, DIRECT, "From a stranger", mention=False)
    discord.say(ANN, CHANNEL, "Said to the room", mention=False)
    discord.say(ANN, CHANNEL, "Make it")
    allow = discord.button("Allow")
    assert "touch made" in allow["content"]
    for response in (
        discord.press(STRANGER, allow),
        discord.press(STRANGER, discord.button("Stop")),
        discord.command(STRANGER, CHANNEL, "stop"),
    ):
        assert "not on" in response["data"]["content"] and response["data"]["flags"] & EPHEMERAL
    assert not (repo.path / "made").exists()

    discord.press(BOB, allow)
    discord.wait_for(CHANNEL, "Done.")
    assert tasks(script) == ["Make it"] and (repo.path / "made").exists()
    assert discord.texts(CHANNEL)[0] == "Finished.\n```\nshell touch made\n  made: +0 -0\n```"
    assert len(discord.messages) == 3, "a status, a question and an answer"
    assert not discord.buttons("Stop") and discord.button("Allowed.")["disabled"]

    discord.command(ANN, CHANNEL, "undo", "1")
    discord.wait_for(CHANNEL, "Restored: made.")
    discord.say(ANN, CHANNEL, "/nope")
    discord.wait_for(CHANNEL, "There is no command /nope")
    assert len(script.requests) == 2


def test_a_button_expires_and_never_answers_a_later_question(start, discord, script, repo):
    start(QUESTION_SECONDS="3")
    script.steps.extend([("shell", {"command": "touch first"}), ("shell", {"command": "touch second"})])
    discord.say(ANN, CHANNEL, "Make them")
    discord.wait_for(CHANNEL, "```\ntouch second")
    asked = next(body for body in discord.writes if body["content"].startswith("Run this"))
    first = asked["components"][0]["components"][0] | {"channel": CHANNEL}
    assert "expired" in discord.press(ANN, first)["data"]["content"]
    discord.wait_for(CHANNEL, "Done.")
    assert len(discord.buttons("Expired")) == 2 and repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("way", ["button", "command"])
def test_stop_ends_the_command_and_meanwhile_no_other_turn_starts(start, discord, script, repo, way):
    start()
    script.steps.append(LONG_COMMAND)
    discord.say(ANN, CHANNEL, "Wait")
    discord.press(ANN, discord.button("Allow"))
    process = long_command(repo)
    discord.wait_for(CHANNEL, "Working…\n```\nshell timeout")
    discord.say(ANN, CHANNEL, "More")
    discord.wait_for(CHANNEL, "still working")
    discord.say(BOB, THREAD, "Other")
    discord.wait_for(THREAD, "Another turn is running")
    if way == "button":
        discord.press(BOB, discord.button("Stop"))
    else:
        discord.command(BOB, CHANNEL, "stop")
    discord.wait_for(CHANNEL, "Stopped.\n```")
    assert has_ended(process) and len(script.requests) == 1


def test_a_long_answer_is_split_with_no_mention_embed_or_secret(start, discord, script):
    start()
    code = [f"line_{n} = '😀'" for n in range(400)]
    answer = f"@everyone {TOKEN} API_KEY=a1B2c3D4e5f6G7h8\n```python\n" + "\n".join(code) + "\n```\nThe end."
    script.steps.extend([("shell", {"command": "echo API_KEY=a1B2c3D4e5f6G7h8 '```'"}), answer])
    discord.say(ANN, DIRECT, "Show it", mention=False)
    question = discord.button("Refuse")
    assert "you cannot see all of it" in question["content"] and question["content"].count("```") == 2
    discord.press(ANN, question)
    discord.wait_for(DIRECT, "The end.")
    parts = discord.texts(DIRECT)[2:]
    assert len(parts) == 4 and all(part.count("```") == 2 for part in parts)
    assert [line for line in "\n".join(parts).split("\n") if line.startswith("line_")] == code
    assert all(body["allowed_mentions"] == {"parse": []} for body in discord.writes)
    assert all(message["flags"] & NO_EMBEDS for message in discord.messages.values())
    assert "a1B2c3" not in str(discord.writes) and TOKEN not in str(discord.writes)


def test_each_place_keeps_its_conversation_through_a_lost_connection_and_a_restart(start, discord, script):
    bot = start()
    script.steps.extend(["One.", "Two.", ("shell", {"command": "true"}), "Three."])
    discord.say(ANN, CHANNEL, "In the channel")
    discord.wait_for(CHANNEL, "One.")
    discord.hang_up()
    discord.say(ANN, THREAD, "In the thread")
    discord.wait_for(THREAD, "Two.")
    assert discord.greetings == ["identify", "resume"] and tasks(script) == ["In the thread"]

    discord.say(ANN, CHANNEL, "Cut short")
    allow = discord.button("Allow")
    discord.say(ANN, THREAD, "/sessions")
    discord.wait_for(THREAD, "/resume ID")
    bot.kill()
    bot.wait()
    start()
    discord.wait_for(CHANNEL, "restarted")
    assert not discord.buttons("Stop") and not discord.buttons("Allow")
    assert "expired" in discord.press(ANN, allow)["data"]["content"]
    discord.say(BOB, CHANNEL, "Go on")
    discord.wait_for(CHANNEL, "Three.")
    assert tasks(script) == ["In the channel", "Cut short", "Go on"]


def test_ending_the_bot_ends_its_command(start, discord, script, repo):
    bot = start()
    script.steps.append(LONG_COMMAND)
    discord.say(ANN, CHANNEL, "Wait")
    discord.press(ANN, discord.button("Allow"))
    process = long_command(repo)
    bot.terminate()
    assert bot.wait() == 0 and has_ended(process)
    assert discord.texts(CHANNEL)[-1] == "Stopped." and not discord.buttons("Stop")


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "a ", "😀", "\n", "\n```py\n"]), st.integers(1, 2500)), max_size=6
    )
)
def test_split_loses_nothing_and_every_part_fits(runs):
    text = "".join(piece * times for piece, times in runs)
    parts = wording.split(text)
    assert all(part.strip() and len(part.encode("utf-16-le")) <= 4000 for part in parts)
    assert [each for each in "".join(parts) if each in "a😀"] == [each for each in text if each in "a😀"]
