"""Importing tuning problems in the T1 format of Kernel Tuner and KTT."""
