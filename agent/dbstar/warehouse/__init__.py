"""Adapters for the engines that run SQL."""
