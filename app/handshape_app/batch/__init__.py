"""Runs a task over many files: `runner` schedules the jobs, and `outputs` and `corpus` serve `handshape track`."""
