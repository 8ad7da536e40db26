import base64
import logging
import os
import traceback

import jwt
import pytest
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import rsa

from dbstar.core.errors import DbstarError
from dbstar.core.settings import Settings
from dbstar.warehouse.snowflake import open_snowflake
from dbstar.warehouse.snowflake.credentials import from_dbt_target
from tests.snowflake.server import LOGIN, failure

PASSPHRASE = "correct horse battery"


@pytest.fixture(scope="module")
def key():
    return rsa.generate_private_key(65537, 2048)


def key_bytes(key, encoding=forms.Encoding.PEM, passphrase=PASSPHRASE):
    lock = forms.BestAvailableEncryption(passphrase.encode()) if passphrase else forms.NoEncryption()
    return key.private_bytes(encoding, forms.PrivateFormat.PKCS8, lock)


def last_login(server):
    return server.sent(LOGIN)[-1].body["data"]


def assert_signed_by(server, key):
    login = last_login(server)
    assert login["AUTHENTICATOR"] == "SNOWFLAKE_JWT"
    assert "PASSWORD" not in login
    assert jwt.decode(login["TOKEN"], key.public_key(), ["RS256"])["sub"] == "FAKESNOW.FAKE"


def open_named(name="fake"):
    open_snowflake(Settings(connection=name)).close()


def test_login_pins_the_session_and_turns_off_secondary_roles_and_telemetry(server, connect):
    connect(timezone="Europe/London", features={"snowflake": {"week_start": 7, "query_tag": "audit"}})
    login = last_login(server)
    assert login["SECONDARY_ROLES"] == "NONE"
    expected = {
        "TIMEZONE": "Europe/London",
        "WEEK_START": 7,
        "QUERY_TAG": "audit",
        "STATEMENT_TIMEOUT_IN_SECONDS": 300,
        "CLIENT_TELEMETRY_ENABLED": False,
    }
    assert expected.items() <= login["SESSION_PARAMETERS"].items()


def test_platform_detection_is_switched_off_before_the_connector_is_called(connect, monkeypatch):
    seen = {}

    def refuse(**parameters):
        seen.update(parameters, switch=os.environ.get("SNOWFLAKE_DISABLE_PLATFORM_DETECTION"))
        raise RuntimeError("no login is attempted")

    monkeypatch.setattr("snowflake.connector.connect", refuse)
    monkeypatch.delenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION")
    with pytest.raises(DbstarError):
        connect()
    assert (seen["switch"], seen["platform_detection_timeout_seconds"]) == ("true", 0.0)
    assert seen["log_imported_packages_in_telemetry"] is False


def test_a_connection_cannot_undo_the_pinned_settings(server, tmp_path, monkeypatch):
    parameters = {"timezone": "Asia/Tokyo", "client_telemetry_enabled": True, "USE_CACHED_RESULT": False}
    server.write_connections(tmp_path, monkeypatch, secondary_roles="ALL", session_parameters=parameters)
    open_named()
    login = last_login(server)
    expected = {"TIMEZONE": "UTC", "CLIENT_TELEMETRY_ENABLED": False, "USE_CACHED_RESULT": False}
    assert expected.items() <= login["SESSION_PARAMETERS"].items()
    assert login["SECONDARY_ROLES"] == "NONE"


def test_settings_replace_the_targets_role_and_warehouse(server, connect):
    warehouse = connect(features={"snowflake": {"role": "AUDITOR", "warehouse": "XS"}})
    assert {"roleName": "AUDITOR", "warehouse": "XS"}.items() <= server.sent(LOGIN)[-1].arguments.items()
    assert "AUDITOR" in warehouse.cache_key


def test_caches_are_kept_per_account_user_and_role(connect):
    changes = ({}, {"account": "other"}, {"user": "other"}, {"role": "OTHER"})
    assert len({connect(change).cache_key for change in changes}) == 4
    assert connect().cache_key == connect({"password": "rotated"}).cache_key


@pytest.mark.parametrize("form", ["file", "pem", "der", "unencrypted"])
def test_key_pair_from_a_dbt_target_needs_no_password(server, connect, key, tmp_path, form):
    (tmp_path / "key.p8").write_bytes(key_bytes(key))
    given = {
        "file": {"private_key_path": str(tmp_path / "key.p8")},
        "pem": {"private_key": key_bytes(key).decode()},
        "der": {"private_key": base64.b64encode(key_bytes(key, forms.Encoding.DER)).decode()},
        "unencrypted": {"private_key": key_bytes(key, passphrase=None).decode()},
    }[form]
    connect({"password": None, "private_key_passphrase": PASSPHRASE, **given})
    assert_signed_by(server, key)


@pytest.mark.parametrize("spelling", ["connector", "cli"])
def test_encrypted_key_from_connections_toml(server, key, tmp_path, monkeypatch, spelling):
    path = tmp_path / "key.p8"
    path.write_bytes(key_bytes(key))
    given = {"private_key_file": str(path), "private_key_file_pwd": PASSPHRASE}
    if spelling == "cli":
        given = {"private_key_path": str(path), "authenticator": "SNOWFLAKE_JWT"}
        monkeypatch.setenv("PRIVATE_KEY_PASSPHRASE", PASSPHRASE)
    server.write_connections(tmp_path, monkeypatch, password=None, **given)
    open_named()
    assert_signed_by(server, key)


@pytest.mark.parametrize(
    ("passphrase", "cause"), [(None, "is encrypted"), ("wrong one", "check its passphrase")]
)
def test_a_key_that_cannot_be_opened_says_why(connect, key, passphrase, cause):
    with pytest.raises(DbstarError, match=cause):
        connect({"private_key": key_bytes(key).decode(), "private_key_passphrase": passphrase})


def test_a_key_pasted_as_its_path_is_not_shown(connect, key):
    with pytest.raises(DbstarError, match="can't be read") as raised:
        connect({"private_key_path": key_bytes(key).decode()})
    assert "BEGIN" not in str(raised.value)


@pytest.mark.parametrize(
    ("authenticator", "sent"),
    [("programmatic_access_token", "PROGRAMMATIC_ACCESS_TOKEN"), ("oauth", "OAUTH"), ("jwt", "OAUTH")],
)
def test_token_logins(server, connect, authenticator, sent):
    connect({"password": None, "authenticator": authenticator, "token": "token-123456"})
    assert (last_login(server)["AUTHENTICATOR"], last_login(server)["TOKEN"]) == (sent, "token-123456")


def test_a_dbt_refresh_token_is_exchanged_for_an_access_token(server, connect):
    client = {"oauth_client_id": "id", "oauth_client_secret": "client-secret"}
    target = {"password": None, "authenticator": "oauth", "token": "refresh-123", **client}
    server.reply("", {"access_token": "access-456", "token_type": "Bearer"}, "/oauth/token-request")
    connect(target)
    assert "refresh_token=refresh-123" in server.sent("/oauth/token-request")[0].body["text"]
    assert last_login(server)["TOKEN"] == "access-456"
    server.reply("", {"error": "invalid_grant"}, "/oauth/token-request")
    with pytest.raises(DbstarError, match="sign in again"):
        connect(target)


def test_browser_login_keeps_its_instructions_off_standard_output(server, connect, monkeypatch, capsys):
    ready, seen = server.connect(), {}

    def browser_login(**parameters):
        seen.update(parameters)
        print("Initiating login request with your identity provider.")
        return ready

    monkeypatch.setattr("snowflake.connector.connect", browser_login)
    connect({"password": None, "authenticator": "externalbrowser"})
    assert (seen["authenticator"], seen["client_store_temporary_credential"]) == ("externalbrowser", True)
    captured = capsys.readouterr()
    assert captured.out == ""
    assert "identity provider" in captured.err


def test_secrets_reach_no_error_or_log(server, connect, caplog):
    secret = "hunter2/&hunter2"
    caplog.set_level(logging.INFO)
    warehouse = connect({"password": secret})
    server.reply("SELECT 7", failure(1003, f"unexpected {secret} and hunter2%2F%26hunter2"))
    server.reply("", failure(390100, f"Incorrect username or password: {secret}"), LOGIN)
    for action in (lambda: warehouse.fetch("SELECT 7"), lambda: connect({"password": secret})):
        with pytest.raises(Exception, match=r"\*\*\*\*") as raised:
            action()
        assert raised.value.__context__ is None
        assert "hunter2" not in "".join(traceback.format_exception(raised.value)) + caplog.text
    assert "hunter2" not in repr(from_dbt_target({"account": "a", "password": secret}))


def test_a_short_secret_is_not_spelt_out_by_blanking_other_words():
    credentials = from_dbt_target({"account": "a", "password": "snow"})
    assert credentials.scrub("snowflake refused 'snow'") == "snowflake refused '****'"


def test_an_all_digit_password_is_sent_as_text(server, connect):
    connect({"password": 12345678})
    assert last_login(server)["PASSWORD"] == "12345678"


def test_connections_in_config_toml_with_overrides_from_the_environment(server, tmp_path, monkeypatch):
    path = server.write_connections(tmp_path, monkeypatch, password=None)
    path.write_text(path.read_text().replace("[fake]", "[connections.fake]"))
    path.rename(tmp_path / "config.toml")
    monkeypatch.setenv("SNOWFLAKE_CONNECTIONS_FAKE_PASSWORD", "from-environment")
    open_named()
    assert last_login(server)["PASSWORD"] == "from-environment"


def test_faults_in_connections_toml_are_named(server, tmp_path, monkeypatch):
    path = server.write_connections(tmp_path, monkeypatch)
    with pytest.raises(DbstarError, match=r"no connection named 'prod'.*choose from fake"):
        open_named("prod")
    path.chmod(0o660)
    with pytest.raises(DbstarError, match="chmod 600"):
        open_named()
    path.chmod(0o600)
    path.write_text('[fake]\npassword = "unclosed\n')
    with pytest.raises(DbstarError, match=r"TOML \(at line 2\)"):
        open_named()
    path.write_text('[fake]\nuser = "me"\n')
    with pytest.raises(DbstarError, match="no account"):
        open_named()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"timezone": "Mars/Base"}, "timezone"),
        ({"features": {"snowflake": {"week_start": 8}}}, "week_start"),
        ({"features": {"snowflake": {"warehose": "XS"}}}, "did you mean snowflake.warehouse"),
    ],
)
def test_bad_settings_are_refused_before_any_login(server, connect, settings, cause):
    with pytest.raises(DbstarError, match=cause):
        connect(**settings)
    assert not server.requests
