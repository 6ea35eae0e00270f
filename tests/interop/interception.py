"""Stands between limno and the metastore, and steps in at one call."""

import contextlib
import select
import socket
import socketserver
import threading

from servers import HOST


@contextlib.contextmanager
def intercepted(uri, call, before=lambda: None, loses_reply=False):
    """Gives the address to use."""

    def relay(client, *_):
        with socket.create_connection((HOST, uri.rpartition(":")[2])) as server:
            is_called = False
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(1 << 16)
                if not data or (source is server and is_called and loses_reply):
                    return
                if source is client and call in data:
                    is_called = True
                    before()
                (server if source is client else client).sendall(data)

    with socketserver.ThreadingTCPServer((HOST, 0), relay) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        try:
            yield f"thrift://{HOST}:{listener.server_address[1]}"
        finally:
            listener.shutdown()
