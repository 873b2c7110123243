"""Which jobs arrive when, on what cluster, and the episodes that follow from that."""
