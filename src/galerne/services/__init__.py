"""The four services. Each owns its tables and reaches the others only through the bus."""
