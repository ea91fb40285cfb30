"""From statements to a checked network, and from that to one with more steps in time."""
