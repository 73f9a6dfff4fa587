"""How the services talk to each other and to outside systems: calls, events and the outbox."""
