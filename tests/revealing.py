"""Reads back the texts of a log's calls, as its parser gives them, and credentials to put among them."""

from diagtui_core.agent.parsing import TextKind
from tests.support import read

SECRET = "Zq7vXw9jKq4Zx8Wv2JqY"
CREDENTIALS = [
    text.replace("%s", SECRET)
    for text in (
        "API_KEY=%s make",
        "export DB_PASSWORD='%s %s'",
        'env GITHUB_TOKEN_2="%s \\" %s" gh',
        "DB_PASS=%s'%s",
        '{"client_secret": "%s"}',
        '{\\"apiKey\\": \\"%s\\"}',
        "password: %s",
        "os.environ['SECRET_KEY'] = '%s'",
        "curl -H 'Authorization: Basic %s' localhost",
        "curl -H 'X-Api-Key: %s' localhost",
        "Cookie: a=1; session=%s",
        "sent Bearer %s",
        "sent Basic %s",
        "curl -u me:%s localhost",
        "psql postgres://me:%s@%s@db/x",
        "redis://:%s/%s@cache",
        "git clone https://%s@example.com/x",
        "GET /maps?zoom=1&key=%s",
        "login --password %s",
        "tool --api-token '%s %s'",
        "tool --password=%s",
        "mysql -u root -p%s",
        "sk-ant-api03-%s",
        "ghp_%s",
        "xoxb-1-%s",
        "AKIA%s",
        "eyJ%s.%s.%s",
        "-----BEGIN OPENSSH PRIVATE KEY-----\n%s\n%s\n-----END OPENSSH PRIVATE KEY-----",
        "%s%s%sabcd\n%s==\n-----END RSA PRIVATE KEY-----",
    )
]


def texts_of_calls(data):
    log, lines = read(data), [b"", *data.splitlines()]
    return [
        (
            log.parser.text_of(lines[call.began.line], TextKind.CALL, call.key),
            log.parser.text_of(lines[call.result_line], TextKind.OUTPUT, call.key)
            if call.result_line
            else "",
        )
        for call in log.head.calls.requested()
    ]


def text_on(data, line, kind):
    return read(data).parser.text_of(data.splitlines()[line - 1], kind)
