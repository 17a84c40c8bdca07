"""The conversations of the real Claude Code, as the page shows them."""

from playwright.sync_api import expect

from e2e.harness.agents import claude
from e2e.harness.model import Call

PATIENT = {"CORTEX_HOOK_SECONDS": "9"}  # the machine that runs this may be busy
RED_FAILURE = "git log -1 --color=always '--format=%C(red)Declined%C(reset)' && git no-such-command"


def test_a_session_with_a_subagent_and_a_failed_command(page, host, cortex, history):
    risk = "A retry may charge twice"
    cortex.write("knowledge", category="gotcha", title=risk, paths=["src/pay.py"])
    cortex.write("decision", title="Money is stored as integer cents", pinned=True)
    steps = [
        Call("Bash", command=RED_FAILURE),
        Call(
            "Agent",
            subagent_type="general-purpose",
            description="Look",
            prompt="Inspect the gateway",
            run_in_background=False,
        ),
        Call("Read", file_path=str(history.path / "src/pay.py")),
        "It sends a key.",
        "The haiku can wait.",
    ]
    claude(host, history.path, "Write a haiku about autumn", steps, env=PATIENT)

    page.goto("conversations")
    row = page.locator("main .row")
    expect(row).to_contain_text("messages not stored")
    expect(row.locator(".title")).not_to_contain_text(cortex.get("/sessions", dict)["sessions"][0]["id"])
    row.locator(".title").click()
    seen_by_subagent = page.locator("h2:has-text('general-purpose subagent') + ul")
    expect(seen_by_subagent).to_contain_text(risk)
    expect(page.locator("h2:has-text('What the agent saw') + ul")).not_to_contain_text("On reading")

    host.cortex("import", "transcripts", cwd=history.path)
    page.goto("conversations")
    expect(row.filter(has_text="Inspect the gateway").locator(".tag")).to_have_text(["subagent"])
    expect(row.filter(has_text="Write a haiku")).to_contain_text("1 failed call")
    page.get_by_role("link", name="Inspect the gateway").click()
    expect(seen_by_subagent).to_contain_text(risk)

    page.goto("search?q=haiku+autumn")
    cited = page.locator("#results a.cited").first
    citation = cited.inner_text()
    cited.click()
    failure = row.filter(has=page.locator(".tag[data-tone=failed]"))
    expect(failure).to_contain_text("Declined")
    assert "[31m" not in failure.text_content()
    address = page.url

    page.goto("search")
    page.get_by_role("searchbox").fill(f"[{citation}]")
    page.locator("#results .title").click()
    expect(page).to_have_url(address)
