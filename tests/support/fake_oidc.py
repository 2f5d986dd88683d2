"""A loopback OpenID provider for one public client. It checks PKCE, the redirect address and single use."""

import base64
import hashlib
import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from countersign.local.issuer import Issuer

CLIENT = "console"


def challenge_of(verifier):
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")


class FakeOidc:
    """`user` is signed in with it already, so it redirects back at once. `tamper` alters what it sends back."""

    def __init__(self, key_file, origin, workspace):
        self.origin, self.workspace, self.user = origin, workspace, "admin"
        self.seconds, self.tamper = 3600, {}
        self.granted, self.sign_outs = [], 0
        self._keys, self._codes, self._refresh_tokens = Issuer(key_file), {}, set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    @property
    def settings(self):
        return {"OIDC_ISSUER": self.url, "OIDC_AUDIENCE": CLIENT, "OIDC_JWKS_URL": f"{self.url}/keys"}

    def token(self, user, seconds=3600):
        return self._keys.token(user, self.workspace, seconds, iss=self.url, aud=CLIENT)

    def revoke(self):
        self._refresh_tokens.clear()

    def answer(self, method, path, given):
        """A status, and a JSON body or the address to redirect to."""
        match method, path:
            case "GET", "/.well-known/openid-configuration":
                names = ["authorization", "token", "end_session"]
                return 200, {
                    "issuer": self.url,
                    **{f"{name}_endpoint": f"{self.url}/{name}" for name in names},
                }
            case "GET", "/keys":
                return 200, self._keys.jwks()
            case "GET", "/authorization":
                return self._authorize(given)
            case "POST", "/token":
                return self._issue(given)
            case "GET", "/end_session" if given.get("post_logout_redirect_uri") == f"{self.origin}/":
                self.sign_outs += 1
                return 302, f"{self.origin}/"
        return 404, {}

    def _authorize(self, given):
        required = {"response_type": "code", "client_id": CLIENT, "code_challenge_method": "S256"}
        required["redirect_uri"] = f"{self.origin}/"
        if not required.items() <= given.items() or "openid" not in given.get("scope", "").split():
            return 400, {"error": "invalid_request"}
        code = secrets.token_urlsafe()
        self._codes[code] = given["code_challenge"]
        return 302, f"{self.origin}/?{urlencode({'code': code, 'state': given['state'], **self.tamper})}"

    def _issue(self, given):
        if given.get("client_id") != CLIENT or not self._redeem(given):
            return 400, {"error": "invalid_grant"}
        self.granted.append(given["grant_type"])
        self._refresh_tokens.add(refresh_token := secrets.token_urlsafe())
        return 200, {
            "token_type": "Bearer",
            "id_token": self.token(self.user, self.seconds),
            "access_token": "opaque",
            "refresh_token": refresh_token,
            "expires_in": self.seconds,
        }

    def _redeem(self, given):
        if given.get("grant_type") == "refresh_token" and given.get("refresh_token") in self._refresh_tokens:
            self._refresh_tokens.remove(given["refresh_token"])
            return True
        verifier = given.get("code_verifier", "")
        return (
            given.get("grant_type") == "authorization_code"
            and self._codes.pop(given.get("code"), None) == challenge_of(verifier)
            and 43 <= len(verifier) <= 128
            and given.get("redirect_uri") == f"{self.origin}/"
        )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._respond(urlsplit(self.path).query)

    def do_POST(self):
        self._respond(self.rfile.read(int(self.headers["Content-Length"])).decode())

    def _respond(self, form):
        provider = self.server.provider
        status, answer = provider.answer(self.command, urlsplit(self.path).path, dict(parse_qsl(form)))
        self.send_response(status)
        self.send_header(*(("Location", answer) if status == 302 else ("Content-Type", "application/json")))
        self.send_header("Access-Control-Allow-Origin", provider.origin)
        self.end_headers()
        if status != 302:
            self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *args):
        pass
