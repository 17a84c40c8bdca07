import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.made_up_secrets import samples, survives
from cortex_memory.protocol.redaction import MASK, clean, holds_credential, redact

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
    ("password\xa0=\xa0hunter2", "hunter2"),
    ("  password: hunter2\r\n", "hunter2"),
    ("password = 'correct horse battery'", "horse"),
    ('assertEquals("maple4752", user.getPassword());', "maple"),
    ("def db_password():\n    return 'maple4752'", "maple"),
    ("<dbPassword>\n  maple4752\n</dbPassword>", "maple"),
    ('connect(\n    "db", "app",\n    "maple4752")', "maple"),
    ("mongosh -p maple4752 -u app", "maple"),
    ("密码：maple4752", "maple"),
    ('smtp_pass = getenv("SMTP_PASS", "correct-horse-battery")', "horse"),
    (f"MAILER={FILL}", FILL),
    (f"https://example.org/hooks/42/{FILL}", FILL),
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
    "Call fetch with credentials: \"omit\", or credentials: 'same-origin'.",
    'Set MAX_TOKEN=8192, and eos_token="</s>" or pad_token="[PAD]".',
    "Access token: periodically renewed by the client",
    "Work on sk-2077-add-invoice-pdf-export and sk-learn-pipeline-for-ranking",
    "Fix the token cache, a follow-up to 3f786850e387550fdab836ed7e6dc881de23001b",
    '{"key": "3f786850e387550fdab836ed7e6dc881de23001b"}',
    'password = getpass("Password: ")',
    'API_KEY = os.environ["STRIPE_API_KEY"]',
    '"password": "Enter your password", "secret": "Geheimnis"',
    "secretKeyRef: {name: db-credentials, key: password}",
    "PASSWORD_FILE=/run/secrets/db_password",
    "SLACK_TOKEN=xoxb-your-bot-token",
    "postgres://user:password@localhost/db and postgres://postgres:postgres@db",
    "mysql -u root -p shop",
    "docker run -u 1000:1000 -p 8080:80 shop",
    "--- PASS: TestLogin2 (0.01s)",
    "PWD=/home/ann/shop2",
    'OpenAI(api_key=key, model="claude-3-20240229")',
    'boto3.client("s3", "us-east-1"); ask(api_key, "gpt-4o-mini")',
    "Login fails on branch fix-login-1042, and the password page breaks with ubuntu-2204 and iPhone15",
    "Secret rotation landed in `3f786850e387550fdab836ed7e6dc881de23001b`",
    'Revert "Store the api_key" (3f786850e387550fdab836ed7e6dc881de23001b)',
    "3f786850e387550fdab836ed7e6dc881de23001b (HEAD -> fix-login-1042) Check the password",
    "  fix-login-1042 3f78685 Check the password\n3f786850e387550fdab836ed7e6dc881de23001b",
    "user 54ffc045-5fd8-40dd-8273-0a974e6246aa changed her password",
    "kubectl get secret shop-db -n team42-prod; mkdir -p build2024",
    'connect(password=password, host="replica2024")',
    f'{{"id": "{FILL}", "price": "price_{FILL}", "integrity": "sha512-{FILL}"}}',
    f"https://docs.example.org/document/d/{FILL}/edit",
    "SRP_user_pwd *SRP_user_pwd_new(void);",
    'name = "getElementByIdV2AndHTML5"',
    'fetch(token=token, ref="3f786850e387550fdab836ed7e6dc881de23001b")',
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


@pytest.mark.parametrize("wrap", [str, json.dumps, lambda text: "+" + text.replace("\n", "\r\n+")])
def test_the_made_up_corpus_is_masked_also_inside_json_and_diffs(wrap):
    made = list(samples("secret_shapes.txt", each=3, seed=2))
    masked = [redact(wrap(text)) for _, text, _ in made]
    missed = [text for text, (_, _, secret) in zip(masked, made, strict=True) if survives(secret, text)]
    assert len(missed) <= 0.05 * len(made), missed
    assert [redact(text) for text in masked] == masked


PIECES = ["password", "key", "token", " is ", "=", ": ", '"', "'", " ", "\n", ",", "(", ")", "@", "://", "\\"]


@settings(derandomize=True, max_examples=1000, deadline=None)
@given(
    st.lists(st.sampled_from([*PIECES, "curl -u ", "login(", "sk-", "İ", "hunter2", FILL, MASK]), max_size=14)
)
def test_scraps_of_any_shape_are_redacted_once_and_for_all(pieces):
    once = redact("".join(pieces))
    assert redact(once) == once


def test_a_letter_that_grows_in_lower_case_moves_no_mask():
    assert redact("İİİİ password=hunter2 end") == f"İİİİ password={MASK} end"


def test_a_long_name_hides_no_secret():
    assert redact(f"auth.jwt.signing.secret={FILL * 3}") == f"auth.jwt.signing.secret={MASK}"


def diff(path, old=None):
    return f"--- a/{old or path}\n+++ b/{path}\n@@ -1,2 +1,2 @@\n HOST=db\n\n--- a comment\n+COLOUR=teal\n"


@pytest.mark.parametrize(
    "path",
    [".env", "api/.env.production", "prod.env", "deploy/id_ed25519", "secrets.yaml", ".aws/credentials"],
)
def test_a_file_of_secrets_stays_out_of_a_diff(path):
    for secret_file in (diff(path), diff("moved.txt", old=path), diff(path).replace("\n", "\r\n")):
        for between in ("", "diff --git a/b.py b/b.py\n"):
            kept = redact(diff("a.py") + secret_file + between + diff("b.py"))
            assert kept.startswith(diff("a.py")) and kept.endswith(between + diff("b.py"))
            assert kept.count("teal") == 2 and path in kept and redact(kept) == kept


@pytest.mark.parametrize("path", [".env.example", "secrets.py", "docs/credentials.md", "env.ts", ".env.d.ts"])
def test_files_that_only_sound_so_stay_in(path):
    assert redact(diff(path)) == diff(path)


@pytest.mark.parametrize(
    ("identity", "expected"),
    [
        (f"fix/ghp_{FILL}", True),
        (f"keys/sk-{FILL}.txt", True),
        ("https://ann:hunter2@example.com/r.git", True),
        (f"callback?api_key={FILL}", True),
        ("sk-1042-fix-login-redirect-loop", False),
        ("sk-1042-3f786850e387550fdab8", False),
        ("feature/sk-fixLoginRedirectLoopForAdmins2", False),
        ("models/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.py", False),
        (f"tests/token/{FILL}.json", False),
        ("token: rotate2x", False),
    ],
)
def test_only_an_unmistakable_credential_counts_in_an_identity(identity, expected):
    assert holds_credential(identity) == expected
