"""What events do to a series: measured, learned and what-if."""
