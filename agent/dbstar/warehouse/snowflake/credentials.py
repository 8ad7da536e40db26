"""Turns a dbt target or an entry of `connections.toml` into the connector's login parameters."""

from __future__ import annotations

import base64
import os
import re
import stat
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

from dbstar.core.errors import DbstarError

_SECRET_NAME = re.compile(r"password$|passcode$|passphrase$|pwd$|secret$|token$|^private_key$")
_DBT_KEYS = (
    *("account", "user", "password", "database", "schema", "warehouse", "role", "authenticator", "token"),
    *("host", "port", "protocol", "proxy_host", "proxy_port", "client_session_keep_alive"),
    *("private_key", "private_key_path", "private_key_passphrase"),
    *("workload_identity_provider", "workload_identity_entra_resource"),
)
# Other spellings that dbt, the Snowflake CLI and SnowSQL use for the connector's parameters.
_ALIASES = {
    "accountname": "account",
    "username": "user",
    "dbname": "database",
    "schemaname": "schema",
    "warehousename": "warehouse",
    "rolename": "role",
    "private_key_path": "private_key_file",
    "private_key_raw": "private_key",
    "private_key_file_pwd": "private_key_passphrase",
}


@dataclass
class Credentials:
    origin: str
    """Where they came from, worded for an error."""
    values: dict[str, Any] = field(repr=False)
    oauth_client: tuple[str, str] | None = field(default=None, repr=False)
    """With a client id and secret, dbt takes `token` to be a refresh token."""
    _secrets: set[str] = field(default_factory=set, repr=False)

    def __post_init__(self) -> None:
        self.values = {_ALIASES.get(key, key): item for key, item in self.values.items() if item is not None}
        for key, item in self.values.items():
            if _SECRET_NAME.search(key) and not isinstance(item, bool):
                # YAML and TOML read an all-digit password as a number.
                self.values[key] = str(item)
                self._secrets.add(str(item))
        self._secrets.update(self.oauth_client[1:] if self.oauth_client else ())
        self._secrets.update(item for key, item in os.environ.items() if key.startswith("DBT_ENV_SECRET_"))

    def parameters(self) -> dict[str, Any]:
        """Keys and tokens are read at each login, so a reconnection picks up rotated ones."""
        values = {key: item for key, item in self.values.items() if item != ""}
        if "account" not in values:
            raise DbstarError(f"There is no account in {self.origin}; add one, such as myorg-myaccount.")
        passphrase = values.pop("private_key_passphrase", None) or os.environ.get("PRIVATE_KEY_PASSPHRASE")
        self._secrets.add(passphrase or "")
        if path := values.pop("private_key_file", None):
            if "private_key" in values:
                raise DbstarError(f"There is both a private key and a key file in {self.origin}; keep one.")
            values["private_key"] = self._load_key(self._read(path, "private key"), passphrase)
        elif "private_key" in values:
            values["private_key"] = self._load_key(values["private_key"].encode(), passphrase)
        if path := values.pop("token_file_path", None):
            values["token"] = self._read(path, "token").decode(errors="replace").strip()
        if self.oauth_client:
            values["token"] = self._access_token(values, self.oauth_client)
        self._secrets.add(values.get("token", ""))
        return values

    def scrub(self, text: str) -> str:
        forms = {form for secret in self._secrets if secret.strip() for form in (secret, quote_plus(secret))}
        for form in sorted(forms, key=len, reverse=True):
            # Blanking a short secret inside other words would spell it out.
            pattern = re.escape(form) if len(form) >= 8 else rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
            text = re.sub(pattern, "****", text)
        return text

    def _read(self, path: str, what: str) -> bytes:
        try:
            return Path(path).expanduser().read_bytes()
        except OSError as error:
            # The path isn't shown, because people paste the key itself there.
            raise DbstarError(
                f"The {what} file named in {self.origin} can't be read ({error.strerror}); correct its path."
            ) from None

    def _load_key(self, key: bytes, passphrase: str | None) -> bytes:
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives import serialization as forms

        def load(password: bytes | None) -> Any:
            if b"-----BEGIN" in key:
                return forms.load_pem_private_key(key.replace(b"\\n", b"\n"), password)
            return forms.load_der_private_key(key if key[:2] == b"0\x82" else base64.b64decode(key), password)

        try:
            try:
                loaded = load(None)
            except TypeError:
                if not passphrase:
                    raise DbstarError(
                        f"The private key of {self.origin} is encrypted; give its private_key_passphrase, "
                        "or set PRIVATE_KEY_PASSPHRASE."
                    ) from None
                loaded = load(passphrase.encode())
        except (ValueError, UnsupportedAlgorithm):
            raise DbstarError(
                f"The private key of {self.origin} can't be loaded; check its passphrase, and that it is a "
                "PKCS#8 key in PEM or base64 DER form."
            ) from None
        return bytes(
            loaded.private_bytes(forms.Encoding.DER, forms.PrivateFormat.PKCS8, forms.NoEncryption())
        )

    def _access_token(self, values: Mapping[str, Any], client: tuple[str, str]) -> str:
        import requests

        host = values.get("host") or f"{values['account']}.snowflakecomputing.com"
        url = f"{values.get('protocol', 'https')}://{host}:{values.get('port', 443)}/oauth/token-request"
        form = {"grant_type": "refresh_token", "refresh_token": values.get("token", "")}
        try:
            return str(requests.post(url, data=form, auth=client, timeout=30).json()["access_token"])
        except (ValueError, KeyError, TypeError):
            advice = "was refused; sign in again for a new one"
        except requests.RequestException:
            advice = f"couldn't be sent to {host}; check the account name and the network"
        raise DbstarError(self.scrub(f"The OAuth refresh token of {self.origin} {advice}."))


def from_dbt_target(target: Mapping[str, Any]) -> Credentials:
    values = {key: target.get(key) for key in _DBT_KEYS}
    values["account"] = str(target.get("account") or "").replace("_", "-")
    values["login_timeout"] = target.get("connect_timeout")
    authenticator = str(target.get("authenticator") or "").lower()
    if authenticator:
        # As dbt does, so that browser and MFA logins don't prompt on every command.
        values |= {"client_store_temporary_credential": True, "client_request_mfa_token": True}
    if authenticator == "jwt":
        values["authenticator"] = "oauth"
    client = None
    if authenticator == "oauth" and target.get("oauth_client_id") and target.get("oauth_client_secret"):
        client = (str(target["oauth_client_id"]), str(target["oauth_client_secret"]))
    return Credentials("the dbt target", values, client)


def from_connection_name(name: str) -> Credentials:
    path, connections = read_connections()
    prefix = f"SNOWFLAKE_CONNECTIONS_{name.upper()}_"
    overrides = {
        key[len(prefix) :].lower(): item for key, item in os.environ.items() if key.startswith(prefix)
    }
    if name not in connections and "account" not in overrides:
        advice = f"choose from {', '.join(connections)}" if connections else f"add a [{name}] section there"
        raise DbstarError(f"There is no connection named {name!r} in {path}; {advice}.")
    return Credentials(f"the connection {name!r}", connections.get(name, {}) | overrides)


def read_connections() -> tuple[Path, dict[str, dict[str, Any]]]:
    """The file that Snowflake's own tools would use, and the connections in it.

    The connector fixes this path when it is imported, and doesn't know the CLI's spellings.
    """
    import platformdirs

    directory = Path(os.environ.get("SNOWFLAKE_HOME", "~/.snowflake")).expanduser()
    if not directory.exists():
        directory = platformdirs.user_config_path("snowflake", appauthor=False)
    path, config = directory / "connections.toml", directory / "config.toml"
    if path.is_file():
        entries = _read_toml(path)
    elif config.is_file():
        path, entries = config, _read_toml(config).get("connections", {})
    else:
        entries = {}
    return path, {name: entry for name, entry in entries.items() if isinstance(entry, dict)}


def _read_toml(path: Path) -> dict[str, Any]:
    if os.name == "posix" and path.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise DbstarError(f"Other users can change {path}, so it isn't trusted; run chmod 600 on it.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        reason = f" ({error.strerror})"
    except ValueError as error:
        # The parser's message can quote a piece of a password.
        place = re.search(r" \(at line \d+", str(error))
        reason = f"{place[0]})" if place else ""
    raise DbstarError(f"{path} can't be read as UTF-8 TOML{reason}; correct the file.")
