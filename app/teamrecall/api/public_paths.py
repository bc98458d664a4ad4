"""The routes that need no token and no sign-in. Each is bounded in what it stores, and gives no memory away."""

SIGN_IN = "/dashboard/sign-in"
SERVER_METADATA = "/.well-known/oauth-authorization-server"
RESOURCE_METADATA = "/.well-known/oauth-protected-resource/mcp"

OAUTH = ("/authorize", "/token", "/register", "/revoke")
LOGIN = ("/login", "/login/callback", "/login/start", "/login/token")
_EXACT = {"/healthz", SIGN_IN, *OAUTH, *LOGIN}
_BELOW = ("/.well-known/", "/dashboard/static/")


def is_public(path: str) -> bool:
    return path in _EXACT or path.startswith(_BELOW)
