"""Tests whether a new version of a model is really better than an old one."""
