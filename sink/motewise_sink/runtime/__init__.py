"""The threads, sockets, clock and child processes around a gateway."""
