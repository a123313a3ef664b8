"""Where the server listens, and the settings that follow from it."""

import errno
import ipaddress
import socket

from rackconsole import environment


def listen(host: str, port: int) -> socket.socket:
    try:
        addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(addresses, key=lambda found: found[0] != socket.AF_INET)
        return socket.create_server(address, family=family)
    except UnicodeError:
        raise environment.CannotStart(f"--host: {host!r} is not a host name.") from None
    except OSError as error:
        busy = error.errno == errno.EADDRINUSE
        why = "the port is in use. Choose another with --port" if busy else error.strerror
        raise environment.CannotStart(f"Cannot listen on {host} port {port}: {why}.") from None


def default_settings(host: str, bound_ip: str, port: int) -> dict[str, str]:
    ip = ipaddress.ip_address(bound_ip)
    name = socket.gethostname() if ip.is_unspecified else host
    return {
        "RACKCONSOLE_URL": f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}",
        # Jobs run as the server's user, so by default only people on this machine may send them.
        "RACKCONSOLE_LOCAL_COMMANDS": "1" if ip.is_loopback else "0",
    }
