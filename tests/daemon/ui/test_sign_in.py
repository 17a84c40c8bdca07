import uuid

import httpx
import pytest

from cortex_memory.protocol.teams import NewToken

NOTE = {"kind": "knowledge", "title": "From the page"}


@pytest.fixture
def browser(daemon):
    with httpx.Client(base_url=daemon.url, trust_env=False, follow_redirects=True, timeout=60) as client:
        yield client


def link(client):
    return f"{client.sign_in_path()}&project={client.project}"


def test_a_link_works_once_and_not_for_long(browser, cortex, daemon):
    refused = browser.get(f"/ui/{cortex.project}/activity")
    assert (refused.status_code, "cortex ui" in refused.text) == (401, True)
    first, late = link(cortex), link(cortex)
    assert browser.get(first).status_code == 200
    assert browser.get(first).url.path == f"/ui/{cortex.project}/activity"  # it is signed in already
    daemon.sql("UPDATE sign_ins SET expires_at = now() WHERE NOT opened")
    for spent in (first, late):
        assert httpx.get(daemon.url + spent, trust_env=False).status_code == 401

    cookies = dict(browser.cookies)
    assert browser.get(f"/ui/{cortex.project}").status_code == 200
    browser.post("/ui/-/sign-out", headers={"Origin": daemon.url})
    browser.cookies.update(cookies)
    assert browser.get(f"/ui/{cortex.project}").status_code == 401


def test_a_session_writes_only_from_the_page_and_only_memories(browser, cortex, daemon):
    browser.get(link(cortex))
    route, own = f"/v1/projects/{cortex.project}/memories", {"Origin": daemon.url}
    for headers in (
        {},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert browser.post(route, json=NOTE, headers=headers).status_code in (401, 403)
    assert cortex.status().memories == 0
    assert browser.post(route, json=NOTE, headers=own).status_code == 200
    for route in ("/v1/tokens", "/v1/sign-ins"):
        assert browser.post(route, json={"name": "x", "projects": ["*"]}, headers=own).status_code == 401
    project = f"/v1/projects/{cortex.project}"
    for method, route in (("DELETE", ""), ("POST", "/purge"), ("POST", "/rename"), ("GET", "/export")):
        assert browser.request(method, project + route, headers=own).status_code == 401
    edits = [f"memories/none/{edit}" for edit in ("edit", "pin", "forget", "restore", "supersede")]
    for route in (*edits, "supersede", "conflicts/dismiss", "merges"):
        assert browser.post(f"{project}/{route}", json={}, headers=own).status_code in (404, 422)


def test_a_session_has_its_tokens_rights_and_ends_with_it(browser, cortex, daemon):
    cortex.write(**NOTE)
    made = cortex.post("/v1/tokens", {"name": uuid.uuid4().hex, "projects": [cortex.project]}, NewToken)
    with daemon.client(cortex.project, token=made.token) as reader, daemon.client() as other:
        other.write(**NOTE)
        browser.get(link(reader))
    listing = browser.get("/ui/").text
    assert cortex.project in listing and other.project not in listing
    assert "From the page" in browser.get(f"/ui/{cortex.project}").text
    assert browser.get(f"/ui/{other.project}/activity").status_code == 403
    write = browser.post(f"/v1/projects/{cortex.project}/memories", json=NOTE, headers={"Origin": daemon.url})
    assert write.status_code == 403
    cortex.request("DELETE", f"/v1/tokens/{made.name}")
    assert browser.get(f"/ui/{cortex.project}").status_code == 401


@pytest.mark.parametrize(
    ("view", "status"),
    [("search?q=a&since=soon", 422), ("activity?kind=poem", 422), ("memories/m_none", 404), ("nowhere", 404)],
)
def test_a_bad_address_gets_a_page_that_says_why(browser, cortex, view, status):
    browser.get(link(cortex))
    reply = browser.get(f"/ui/{cortex.project}/{view}")
    assert (reply.status_code, 'role="alert"' in reply.text) == (status, True)
    assert f'href="/ui/{cortex.project}/activity"' in reply.text


def test_the_root_leads_a_browser_to_the_page_and_tells_a_program_nothing(browser, cortex):
    assert browser.get("/").json()["code"] == "unauthorized"
    browser.headers["Accept"] = "text/html"
    assert "You are not signed in" in browser.get("/").text
    assert 'href="/ui/"' in browser.get("/shop").text
    browser.get(link(cortex))
    projects = browser.get("/").text
    assert "Sign out" in projects
    assert f">{cortex.project}</a><p>0 memories" in projects


def test_a_mistyped_project_is_not_shown_as_an_empty_one(browser, cortex):
    assert "Nothing has been written to" in browser.get(link(cortex)).text
    cortex.write(**NOTE)
    assert "Nothing has been written to" not in browser.get(f"/ui/{cortex.project}").text
    reply = browser.get(f"/ui/{cortex.project}x/activity")
    assert (reply.status_code, f"Open {cortex.project}<" in reply.text) == (404, True)


def test_a_failure_of_the_daemon_is_a_page_too(browser, cortex, monkeypatch):
    browser.get(link(cortex))
    monkeypatch.setattr("cortex_memory.daemon.features.browsing.activity", None)
    reply = browser.get(f"/ui/{cortex.project}/activity")
    assert (reply.status_code, "cortex doctor" in reply.text, "Try again" in reply.text) == (500, True, True)


def test_a_repository_without_commits_is_a_project_once_it_is_imported(browser, cortex, cli):
    cli("import", "git")
    browser.get(cortex.sign_in_path())
    assert f">{cortex.project}</a><p>0 memories" in browser.get("/ui/").text
