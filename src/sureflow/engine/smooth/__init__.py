"""Spread the matches over their surfaces, but not across motion boundaries."""
