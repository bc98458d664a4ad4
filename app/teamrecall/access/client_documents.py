"""Fetches the metadata document that an app names as its id. Anybody can name one, so only public hosts are asked."""

import asyncio
import json
import socket
import ssl
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from ipaddress import IPv6Address, IPv6Network, ip_address
from typing import Any

import httpx2
from cachetools import TTLCache

from teamrecall.errors import Invalid

LARGEST_DOCUMENT = 10_000  # bytes
MOST_A_MINUTE = 30  # in one process
_SECONDS = 5  # for all of it
_LONGEST_URL = 500
_GLOBAL_UNICAST = IPv6Network("2000::/3")  # outside it lie the forms that wrap an IPv4 address


def is_public(address: str) -> bool:
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address) and (parsed not in _GLOBAL_UNICAST or parsed.sixtofour or parsed.teredo):
        return False
    return parsed.is_global and not parsed.is_multicast


def checked_url(client_id: str, hosts: Collection[str]) -> httpx2.URL:
    """`hosts` may hold `*`."""
    try:
        url = httpx2.URL(client_id)
    except (httpx2.InvalidURL, ValueError):
        raise Invalid("its id is no address") from None
    is_plain = str(url) == client_id and len(client_id) <= _LONGEST_URL and not (url.userinfo or "#" in client_id)
    if url.scheme != "https" or url.port or url.path == "/" or not (url.host and is_plain):
        raise Invalid("its id must be a plain HTTPS address with a path")
    if url.host not in hosts and "*" not in hosts:
        raise Invalid(f"{url.host} is not in TEAMRECALL_OAUTH_DOCUMENT_HOSTS")
    return url


async def _addresses_of(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(entry[4][0]) for entry in found]


@dataclass
class ClientDocuments:
    hosts: Collection[str]
    resolve: Callable[[str], Awaitable[list[str]]] = _addresses_of
    transport: httpx2.AsyncBaseTransport | None = None
    _asked: TTLCache[object, None] = field(default_factory=lambda: TTLCache(MOST_A_MINUTE, 60))

    async def fetch(self, client_id: str) -> dict[str, Any]:
        """Raises Invalid."""
        url = checked_url(client_id, self.hosts)
        if len(self._asked) >= MOST_A_MINUTE:
            raise Invalid("too many documents were fetched just now")
        self._asked[object()] = None
        try:
            async with asyncio.timeout(_SECONDS):
                document = json.loads(await self._download(url))
        except (OSError, httpx2.HTTPError, ValueError, RecursionError) as error:
            raise Invalid(f"its document cannot be read ({type(error).__name__})") from None
        if not isinstance(document, dict) or document.get("client_id") != client_id:
            raise Invalid("its document names another client")
        return document

    async def _download(self, url: httpx2.URL) -> bytes:
        """From the very address that was checked, as a second look-up might differ. It follows no redirect."""
        addresses = await self.resolve(host := url.raw_host.decode())
        if not addresses or not all(map(is_public, addresses)):
            raise Invalid("its host has no public address")
        headers, content = {"Host": host, "Accept": "application/json", "Accept-Encoding": "identity"}, b""
        pinned = url.copy_with(host=addresses[0])
        async with (
            httpx2.AsyncClient(transport=self.transport, verify=ssl.create_default_context(), trust_env=False) as http,
            http.stream("GET", pinned, headers=headers, extensions={"sni_hostname": host}) as reply,
        ):
            if reply.status_code != httpx2.codes.OK:
                raise Invalid(f"its document cannot be read ({reply.status_code})")
            async for part in reply.aiter_raw():
                if len(content := content + part) > LARGEST_DOCUMENT:
                    raise Invalid("its document is too large")
        return content
