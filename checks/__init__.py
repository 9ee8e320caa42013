"""Checks of Pilaster against other programs and the files that they wrote."""
