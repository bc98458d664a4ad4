import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamrecall_shared.redaction import redact
from teamrecall_shared.secret_rules import _PREFIXED

# Made-up values, put together here so that scanners do not take this file for a leak.
NOISE = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
AWS = "AKIA" + "Q3EGRZ7XK2M4N5PB"
PLACES = [
    "**Password:** {}",
    "- **Password**: `{}`",
    "__Password__: **{}**",
    "| password | {} |",
    "| **API key** | `{}` |",
    "| user | Password |\n|---|---|\n| admin | {} |",
    "パスワード（検証環境）: {}",
    "パスワード：\u3000{}",
    "【パスワード】：{}",
    "Password (staging): {}",
    "DB_PASSWORD_PROD={}",
    "export SMTP_PASS_2='{}'",
    "dbPasswordStaging: {}",
    "CREATE USER app WITH PASSWORD '{}';",
    "alter role app with encrypted password '{}';",
    "CREATE USER 'app'@'%' IDENTIFIED BY '{}';",
    "deploy --api-key {} --force",
    'deploy --client-secret="{}"',
    "sshpass -p {} ssh host",
    "redis-cli -h cache -a {} ping",
    "ENV DB_PASSWORD {}",
    "- name: DB_PASSWORD\n  value: {}",
    '{{"name": "API_TOKEN", "value": "{}"}}',
    "password: |\n  {}",
    "<password>{}</password>",
    "api\\_key: {}",
    "The password is {}.",
    "Server=db;Password={};Database=shop",
]


@pytest.mark.parametrize(
    ("text", "secret", "kind"),
    [
        ("キーは{}です", AWS, "aws_access_key"),
        ("aws_secret_access_key = {}", "/Jal/" + NOISE[1:], "aws_secret_key"),
        ("DB_PASSWORD={}", "correcthorse;battery", "password"),
        ("password  :\t{}", "48151623", "password"),
        ("postgres://u:{}@h/db", "ab/cd9X", "url_password"),
        ("use {}.", "ghp_" + NOISE, "github_token"),
        ("{}", "sk-ant-" + "api03-" + NOISE, "model_api_key"),
        ("{}", "xoxb-" + "123456789012-" + NOISE, "slack_token"),
        ("{}", "eyJhbGciOiJIUzI1NiJ9." + "eyJzdWIiOiIxIn0." + NOISE, "jwt"),
        ("postgres://u:{}@h/db", "pw", "url_password"),
        ("redis://:{}@host:6379", "p@ss:word", "url_password"),
        ("a\n{}\nb", "-----BEGIN RSA " + f"PRIVATE KEY-----\n{NOISE}\n-----END RSA PRIVATE KEY-----", "private_key"),
        ("{}\n\nIt was cut off.", "-----BEGIN " + f"PRIVATE KEY-----\n{NOISE}", "private_key"),
        ("curl -H 'Authorization: Bearer {}'", NOISE, "authorization_header"),
        ("DB_PASSWORD={}", "hunter2hunter", "password"),
        ("password: {}", "Ed1985xy", "password"),
        ("mysql -u root -p{} shop", "S3cretPw99", "password"),
        ('{{"password": "{}"}}', "correcthorse", "password"),
        ("管理画面のパスワードは{}です", "Tr0ub4dor", "password"),
        *((text, value, "password") for text in PLACES for value in ("hX9vQ2mLp7Rw", "Tr0ub4dor&3x", "s3cret-Pw!9")),
    ],
)
def test_credentials_are_replaced(text, secret, kind):
    replaced = text.format(f"[REDACTED {kind}]")
    assert redact(text.format(secret)) == (replaced, [kind])
    assert redact(replaced) == (replaced, [])


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8, request 550e8400-e29b-41d4-a716-446655440000.",
        'password = os.environ["DB_PASSWORD"]\ntoken = get_token()\napi_key: str = settings.api_key2',
        "postgres://app:${DB_PASSWORD}@db/app, http://host:8080/@user and git@host:team/repo.git",
        "The token is valid for 15 minutes. Password: required. max_token=409600, secret: /run/secrets/db1",
        "Authorization: Bearer $TOKEN, or Bearer authentication",
        "トークンは15分で切れる。パスワードはbcryptで保存する。トークンはRS256で署名する。",
        "パスワードはAES-256-GCMで暗号化し、パスワードはPBKDF2-HMAC-SHA256でハッシュ化する。",
        "The session token is HMAC-SHA256 signed. The token is base64url-encoded.",
        "docker run --name mysql -p3306:3306 mysql, then mysql -u root -p shop_db2",
        "APIキーは1Passwordに保管する。token = base64url_token",
        "idempotency_token: 550e8400-e29b-41d4-a716-446655440000",
        "トークンは `Authorization` ヘッダーで送る。パスワードは `X-Api-Password` に入れない。",
        "The token is `undefined` after a reload. The secret is `mounted` by the pod.",
        'existingSecret: "redis-auth-prod"\nsecretName: tls-cert-2026\nsecret: "payments-db-v2"',
        "token: uint256, secret: bytes32, password: VARCHAR(255)",
        "GET /items?page_token=CiAKGjBpNDd2Nmp2&size=10 and nextToken: a1b2c3d4e5",
        "PASSWORD_MIN_LENGTH=twelve12\nTOKEN_TTL=3600s\npassword_file: secrets/db1.txt",
        "| token | The session's token |\n| password | string |\n\n| Tokens | Cost |\n|---|---|\n| 128000 | $0.30 |",
        "docker login --password-stdin registry2.example and --token $TOKEN",
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db2",
        "CREATE USER app WITH PASSWORD '<password>';",
        "the task-runner-with-a-very-long-descriptive-name",
    ],
)
def test_ordinary_text_and_code_stay(text):
    assert redact(text) == (text, [])


def test_no_secret_reaches_the_disk_or_the_log(server):
    server.start()
    saved = server.save(f"Key {AWS}", title=f"t {AWS}", summary=AWS, tags=[AWS], work_unit=AWS, session=AWS)
    assert saved["redacted"] == server.patch(saved["id"], body=f"Again {AWS}")["redacted"] == ["aws_access_key"]
    server.get("/recall", q=f"where is {AWS}", caller=AWS, project=AWS, session=AWS)
    server.recall("key", near={"work_unit": AWS, "phase": AWS})
    server.stop()
    assert "Again" not in server.log()
    for file in filter(lambda path: path.is_file(), server.folder.rglob("*")):
        assert AWS.lower().encode() not in (str(file).encode() + file.read_bytes()).lower(), file

    file = server.write("typed.md", f"line one\nkey: {AWS}\n")
    report = server.run("doctor", status=1)
    assert "typed.md:2: holds a secret (aws_access_key)" in report
    assert AWS not in report + server.run("doctor", "--fix") + file.read_text()


@pytest.mark.parametrize("kind", _PREFIXED)
@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.data())
def test_no_published_prefix_is_passed_over_for_lack_of_its_clue(kind, data):
    secret = data.draw(st.from_regex(_PREFIXED[kind], fullmatch=True, alphabet=st.characters(codec="ascii")))
    assert redact(secret)[1]


@pytest.mark.parametrize("place", ["X_SECRET={} next", 'X_SECRET="{}" next', '{{"api_key": "{}"}} next'])
def test_a_very_long_token_leaves_no_tail(place):
    assert redact(place.format(NOISE * 30))[0] == place.format("[REDACTED password]")
