def claim(api, holder, *paths, **fields):
    reply = api("POST", "/claims", json={"holder": holder, "paths": paths, **fields})
    return [(claim["holder"], claim["path"]) for claim in reply.json()["claims"]]


def test_a_claim_shows_to_others_until_it_is_released(api):
    assert claim(api, "one", "src/a.py", "src/b.py") == []
    assert claim(api, "two", "src/a.py", "docs/c.md") == [("one", "src/a.py")]
    claim(api, "one", "src/a.py", minutes=0)
    assert claim(api, "two", "src") == [("one", "src/b.py")]
    claim(api, "two", minutes=0)
    assert [held["holder"] for held in api("GET", "/claims").json()["claims"]] == ["one"]


def test_a_claim_expires(api, daemon):
    claim(api, "long gone", "a.py")
    daemon.sql("UPDATE claims SET expires_at = now() - interval '1 second' WHERE holder = 'long gone'")
    assert api("GET", "/claims").json() == {"claims": []}
