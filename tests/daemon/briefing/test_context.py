def test_what_binds_the_paths_comes_before_the_hits(cortex):
    change = {"repository": "shop", "files": ["pay/retry.py"]}
    cortex.write("knowledge", title="Gateway timeouts are logged twice", body="The gateway timeout logger")
    cortex.register_change(**change, sha="abc1234", what="Back off", risks=["Double charge"])
    old = cortex.write("decision", title="Never retry", paths=["pay"])
    cortex.write("decision", title="Retry only reads", paths=["pay"], supersedes=old.id)
    cortex.write("decision", title="Fonts are self-hosted", paths=["web"])
    cortex.write("knowledge", title="Release on Tuesdays", pinned=True)

    text = cortex.context("gateway timeouts logged", paths=["pay/retry.py"]).text
    places = [text.index(part) for part in ("Tuesdays", "Retry only reads", "Double charge", "logged twice")]
    assert places == sorted(places)
    assert "Never retry" not in text


def test_near_repeats_are_shown_once_and_links_are_followed(cortex, daemon):
    body = "The ledger rounds half to even, because auditors compare totals with the bank's statement."
    first, second = (cortex.write("knowledge", title="Ledger rounding", body=body) for _ in range(2))
    linked = cortex.write("decision", title="Money is kept in cents")
    for source in (first, second):
        link = "INSERT INTO links SELECT project_id, $1, id, 'relates' FROM memories WHERE id = $2"
        daemon.sql(link, source.id, linked.id)
    shown = cortex.context("ledger rounding").shown
    assert len({first.id, second.id} & set(shown)) == 1
    assert linked.id in shown


def test_an_overview_stays_in_its_budget_and_counts_the_rest(cortex, api):
    for number in range(30):
        cortex.write("decision", title=f"Decision {number}", choice="Because. " * 200)
    cortex.write("feature", key="done", title="Shipped long ago", status="done")
    reply = api("POST", "/context", json={"budget": 300}).json()
    assert len(reply["text"].encode()) <= 1200
    assert "Decision 29" in reply["text"]
    assert len(reply["shown"]) + reply["left_out"] == 30
