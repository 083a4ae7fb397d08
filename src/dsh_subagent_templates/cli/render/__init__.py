"""Turns results into text for a terminal."""
