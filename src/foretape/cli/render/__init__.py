"""Text and tables for terminals, pipes and files."""
