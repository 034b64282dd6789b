"""HTTP over the host's operations.

`sockets`, `polling` and `tls` replace `_socket`, `select` and `ssl`. A socket's peer is a `Connection` in this process,
which parses HTTP/1.1 and passes the request to the host, so HTTP clients work without modification.
"""
