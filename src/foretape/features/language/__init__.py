"""The formula language: parsing, checking and running."""
