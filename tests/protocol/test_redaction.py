import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cortex_memory.protocol.redaction import MASK, clean, redact

FILL = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
BEGIN, END = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))
PREFIXES = [
    "ghp_",
    "github_pat_",
    "glpat-",
    "sk-",
    "sk-ant-api03-",
    "sk_live_",
    "xoxb-",
    "hf_",
    "npm_",
    "AIza",
]

SECRETS = [
    *((f"use {prefix}{FILL} here", FILL) for prefix in PREFIXES),
    (f"-ghp_{FILL}", FILL),
    ("id AKIA" + "ABCDEFGH12345678", "ABCDEFGH"),
    (f"eyJ{FILL}.eyJ{FILL}.{FILL}", FILL),
    (f"curl -H 'Authorization: Bearer {FILL}'", FILL),
    ("Authorization: Basic dXNlcjpwYXNz", "dXNlcjpwYXNz"),
    ("postgres://app:hunter@two@db/app", "two"),
    ("redis://:hunter2@cache", "hunter2"),
    (f"https://{FILL}@example.com/r.git", FILL),
    ("-DB_PASSWORD=hunter\n+DB_PASSWORD=hunted", "hunte"),
    (f"export AWS_SECRET_ACCESS_KEY={FILL}/x", FILL),
    ('{"apiKey": "abcdef"}', "abcdef"),
    ('{\\"client_secret\\": \\"abcdef\\"}', "abcdef"),
    ("  password: hunter2\r\n", "hunter2"),
    ("password = 'correct horse battery'", "horse"),
    ("host=db password=hunter dbname=app", "hunter"),
    (f"{BEGIN}\n{FILL}\nAb==\n{END}", "Ab=="),
    (f"-{BEGIN}\n-{FILL}\n-{FILL}\n-Ab12", "Ab12"),
    (f'"{BEGIN}\\n{FILL}\\n{END}\\n"', FILL),
    (f"@@ -9,3 +9,3 @@\n {FILL}\n-{FILL}\n {END}", FILL),
]
HARMLESS = [
    "Reverts 3f786850e387550fdab836ed7e6dc881de23001b",
    "token = get_token()",
    "token = self.token2",
    "token = base64.b64encode(pair)",
    '{"credentials": credentials}}',
    "connect(token=token).kill()",
    "def login(password: str, token: SecretStr) -> None:",
    "connect(password=password, token=token)",
    "if token == expected1:",
    "The password is hashed before it is stored. Forgotten password: reset it by mail.",
    "API_TOKEN=${API_TOKEN}",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "max_tokens = 100000",
    "Send a bearer token with each call",
    "ssh://git@example.com:22/r.git and http://localhost:8742/a@b",
    "task-management-and-scheduling-2024",
    f"PEM files start with {BEGIN} and hold base64.",
]


@pytest.mark.parametrize(("text", "secret"), SECRETS)
def test_secrets_are_masked(text, secret):
    assert secret not in redact(text)
    assert MASK in redact(text)


@pytest.mark.parametrize("text", HARMLESS)
def test_code_and_prose_stay_intact(text):
    assert redact(text) == text


def test_text_around_a_secret_is_kept():
    assert redact(f"before\n{BEGIN}\n{FILL}\n{END}\nafter") == f"before\n{MASK}\nafter"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([text for text, _ in SECRETS] + HARMLESS), max_size=5), st.sampled_from(" \n")
)
def test_redacting_twice_changes_nothing_more(parts, gap):
    once = redact(gap.join(parts))
    assert redact(once) == once


def test_clean_drops_nul_and_lone_surrogates_before_looking_for_secrets():
    assert clean(f"é\ud83d gh\0p_{FILL}") == f"é\ufffd {MASK}"
