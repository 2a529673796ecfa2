"""Fits the Aff-SAM, its dynamic prior and the dictionary to the trained networks."""
