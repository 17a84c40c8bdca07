"""`cortex agent --web` in real Chromium. A console error, such as a CSP violation, fails a test."""

import contextlib
import os
import subprocess
import threading

import httpx
import pytest
from playwright.sync_api import expect

from e2e.harness.page import MARKUP
from tests.agent.scripts import LONG_COMMAND, has_ended, long_command, scripted
from tests.servers import wait_until


@pytest.fixture
def script():
    with scripted() as server:
        yield server


@pytest.fixture
def repo(host, request):
    return host.repo(request.node.name[:40])


@contextlib.contextmanager
def served(machine, repo, script):
    env = {"PATH": os.environ["PATH"], "HOME": str(machine.home), "CORTEX_PROJECT": repo.path.name}
    command = [machine.program, "agent", "--web", "--no-browser", "--url", script.url]
    with subprocess.Popen(
        command, cwd=repo.path, env=env | machine.settings, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            process.link = process.stdout.readline().strip()
            process.address = process.link.partition("/#")[0]
            yield process
        finally:
            process.terminate()


@pytest.fixture
def server(host, repo, script):
    with served(host, repo, script) as process:
        yield process


@pytest.fixture
def page(browser, server):
    context = browser.new_context()
    page = context.new_page()
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    for event in ("pageerror", "dialog"):
        page.on(event, lambda happening: errors.append(happening))
    page.goto(server.link)
    expect(page.get_by_label("Message")).to_be_focused()
    yield page
    context.close()
    assert errors == []


def say(page, text):
    expect(page.get_by_role("button", name="Send")).to_be_enabled()
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")


def test_a_turn_is_watched_approved_and_undone_by_keyboard_and_text_stays_text(page, script, repo):
    seen = threading.Event()
    script.steps.extend(
        [
            ("edit", {"path": "src/pay.py", "old": "...", "new": f"# {MARKUP}"}),
            ("shell", {"command": f"touch refused # {MARKUP}"}),
            ("shell", {"command": "touch allowed"}),
            [{"content": f"So far {MARKUP}"}, lambda: seen.wait(60), {"content": " and done."}],
        ]
    )
    say(page, f"Change it {MARKUP}")
    expect(page.locator(".diff .added")).to_have_text(f"+    # {MARKUP}")
    for command, tabs in ((f"touch refused # {MARKUP}", 3), ("touch allowed", 1)):
        expect(page.locator("#question pre")).to_have_text(command)
        expect(page.get_by_role("button", name="Refuse")).to_be_enabled()
        for key in ["Tab"] * tabs + ["Enter"]:
            page.keyboard.press(key)
    expect(page.locator(".said")).to_have_text(f"So far {MARKUP}")
    page.reload()  # in the middle of the answer
    seen.set()
    expect(page.locator(".said")).to_have_text(f"So far {MARKUP} and done.")
    expect(page.get_by_role("heading")).to_have_text(f"Change it {MARKUP}")
    assert repo.git("status", "--porcelain").split() == ["M", "src/pay.py", "??", "allowed"]
    assert page.locator("main img, main script").count() == 0

    expect(page.get_by_role("button", name="Undo")).to_be_enabled()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("log")).to_contain_text("Restored: allowed, src/pay.py.")
    assert repo.git("status", "--porcelain") == ""


def test_escape_stops_the_command_and_all_fits_a_phone(page, script, repo):
    page.set_viewport_size({"width": 390, "height": 700})
    script.steps.extend([("write", {"path": "wide.txt", "content": "x" * 500}), LONG_COMMAND])
    say(page, "Wait " + "y" * 300)
    allow = page.get_by_role("button", name="Allow", exact=True)
    expect(allow).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    allow.click()
    process = long_command(repo)
    page.keyboard.press("Escape")
    expect(page.locator(".log .notice")).to_have_text("Stopped.")
    assert has_ended(process)


def test_conversations_are_started_read_and_resumed(page, script):
    script.steps.extend([("write", {"path": "n.txt", "content": "note"}), "One.", "Two.", "Three."])
    say(page, "First")
    expect(page.locator(".said")).to_have_text("One.")
    page.get_by_role("button", name="New conversation").click()
    expect(page.get_by_role("heading")).to_have_text("New conversation")
    say(page, "Second")
    expect(page.locator(".said")).to_have_text("Two.")

    page.get_by_role("link", name="First").click()
    expect(page.locator("#stored .added")).to_have_text("+note")
    say(page, "Again")
    expect(page.locator("#live .said")).to_have_text(["One.", "Three."])
    sent = [turn["content"] for turn in script.requests[-1]["messages"] if turn["role"] == "user"]
    assert sent == ["First", "Again"]


def test_a_link_works_once_and_a_second_browser_gets_a_new_one(browser, page, server):
    with contextlib.closing(browser.new_context()) as context:
        other = context.new_page()
        other.goto(server.link)
        expect(other.get_by_role("alert")).to_contain_text("A link works once")
        other.goto(server.stdout.readline().strip())
        expect(other.get_by_label("Message")).to_be_visible()
    assert page.context.cookies() == [] and "code" not in page.url


def test_other_hosts_origins_and_strangers_are_refused(server, script, repo):
    with httpx.Client(base_url=server.address) as http:
        code = {"code": server.link.partition("=")[2]}
        assert http.post("/sign-in", json={"code": "guess"}).status_code == 401
        for foreign in ({"Host": "shop.test"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
            assert http.post("/sign-in", json=code, headers=foreign).status_code == 403
        signed = {"Authorization": f"Bearer {http.post('/sign-in', json=code).json()['token']}"}

        task = {"text": "Wait", "session": http.get("/api/live", headers=signed).json()["session"]}
        for route in ("live", "conversations", "conversations/x"):
            assert http.get(f"/api/{route}").status_code == 401
        for route in ("say", "answer", "stop"):
            assert http.post(f"/api/{route}", json=task).status_code == 401
        assert http.post("/api/say", json=task, headers=signed | {"Origin": "null"}).status_code == 403
        assert http.post("/api/say", json=task | {"text": "x" * 2**20}, headers=signed).status_code == 413
        assert "default-src 'none'" in http.get("/").headers["Content-Security-Policy"]
        assert not script.requests

        # Ending the server ends the command too.
        script.steps.append(LONG_COMMAND)
        http.post("/api/say", json=task, headers=signed)
        question = wait_until(lambda: http.get("/api/live", headers=signed).json()["question"])
        assert http.post("/api/answer", json={"question": "x", "choice": "yes"}, headers=signed).is_error
        http.post("/api/answer", json={"question": question["id"], "choice": "yes"}, headers=signed)
    process = long_command(repo)
    server.terminate()
    server.wait()
    assert has_ended(process)
