"""Stats, from the findings of real hooks on a real history."""

import json

from playwright.sync_api import expect

from e2e.harness.page import PHONE, fits_the_screen, press, serious_findings


def test_a_wrong_finding_is_not_raised_again_and_noise_is_forgotten(page, host, history, cortex):
    def hook(event, **fields):
        told = json.dumps({"hook_event_name": event, "session_id": "one", "cwd": str(history.path), **fields})
        return host.cortex("hook", input=told, cwd=history.path, env={"CORTEX_HOOK_SECONDS": "60"}).stdout

    def findings():
        return json.loads(host.cortex("check", "--json", cwd=history.path).stdout)["findings"]

    noise = cortex.write("decision", title="Standups are at ten")
    opened = cortex.write("decision", title="Prices are in cents")
    hook("SessionStart", source="startup")
    cortex.post(f"/memories/{opened.id}/use", {}, dict)
    file = history.write("src/pay.py", "def charge(card):\n    ...\n")
    assert "undoes-fix" in hook("PostToolUse", tool_name="Write", tool_input={"file_path": str(file)})

    with page.expect_navigation():
        page.keyboard.type("gw")
    expect(page.locator(".bars dt")).to_contain_text(["Undoes a fix", "Edits"])
    expect(page.locator(".numbers dd").last).to_have_text(str(cortex.stats().tokens))
    expect(page.get_by_role("img", name="1 open")).to_be_visible()
    page.keyboard.press("j")
    press(page, "w")
    expect(page.get_by_role("img", name="1 wrong")).to_be_visible()
    assert findings() == []
    page.keyboard.press("j")
    press(page, "u")
    assert [finding["kind"] for finding in findings()] == ["undoes-fix"]

    page.set_viewport_size(PHONE)
    unopened = page.get_by_role("list", name="never opened")
    expect(unopened).not_to_contain_text(opened.title)
    for button, status in (("Forget", "forgotten"), ("Undo", "active")):
        with page.expect_navigation():
            unopened.locator(".row", has_text=noise.title).get_by_role("button", name=button).click()
        assert cortex.memory(noise.id).status == status
    assert fits_the_screen(page) and serious_findings(page) == []
